install_data('completion/rankgrid.bash', rename: 'rankgrid',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')
install_data('completion/_rankgrid', install_dir: get_option('datadir') / 'zsh' / 'site-functions')

doc_dir = get_option('datadir') / 'doc' / 'rankgrid'
install_data('../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', install_dir: doc_dir)
install_subdir('../docs', install_dir: doc_dir)
install_subdir('../containers', install_dir: doc_dir)
# The manual links to these.
if meson.version().version_compare('>=0.61')
  foreach folder : ['cases', 'schemas']
    install_symlink(folder, pointing_to: '../../rankgrid' / folder, install_dir: doc_dir)
  endforeach
endif

product = [rankgrid, layers] + helpers
if meson.can_run_host_binaries()
  pages = ['rankgrid.1']
  foreach command : ['accept', 'bisect',
                     'ci', 'compare', 'doctor', 'exec', 'explain', 'history',
                     'import', 'init', 'lease',
                     'list', 'qualify', 'report', 'repro', 'run']
    pages += 'rankgrid-' + command + '.1'
  endforeach
  man_pages = custom_target('man-pages',
    output: pages,
    command: [find_program('python3'), '-B', files('man_pages.py'), rankgrid, '@OUTDIR@'],
    install: true,
    install_dir: get_option('mandir') / 'man1')
  product += man_pages
endif

alias_target('product', product)
