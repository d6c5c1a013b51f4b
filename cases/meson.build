install_subdir('.', install_dir: data_dir / 'cases', strip_directory: true,
               exclude_files: ['meson.build'])
