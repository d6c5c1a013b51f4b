# For RHEL 8 and 9 and their relatives, with the CRB (PowerTools) repository:
#   meson dist -C build --no-tests && rpmbuild -tb build/meson-dist/rankgrid-*.tar.xz

# The helpers are private. One has the soname of libdebuginfod, and must not be offered in its place.
%global __provides_exclude_from ^%{_libexecdir}/rankgrid/
# Link-time optimization loses the symbol versions that let the observer load in older images.
%global _lto_cflags %{nil}

Name:           rankgrid
Version:        0.1.0
Release:        1%{?dist}
Summary:        Test harness for GPU and MPI software
# The source states no license, and rpm needs this tag.
License:        NOASSERTION
Source0:        rankgrid-%{version}.tar.xz

BuildRequires:  gcc
BuildRequires:  glibc-static
BuildRequires:  meson >= 0.58
BuildRequires:  ninja-build
BuildRequires:  python3
BuildRequires:  pkgconfig(OpenCL)
BuildRequires:  pkgconfig(glib-2.0) >= 2.56
BuildRequires:  pkgconfig(hwloc) >= 2.0
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libdw) >= 0.170
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libxml-2.0)
BuildRequires:  pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(zlib)

# The reference programs are compiled where they run, with the site's own MPI.
Recommends:     gcc
Suggests:       gdb
Suggests:       git-core
Suggests:       mpich-devel
Suggests:       openmpi-devel

%description
rankgrid runs tests over a matrix of MPI stacks, GPU drivers, rank counts and
transports, and says which rank failed, on which line, under which conditions.

%prep
%setup -q

%build
%set_build_flags
meson setup build --buildtype=plain --wrap-mode=nodownload --prefix=%{_prefix} \
    --libexecdir=%{_libexecdir} --datadir=%{_datadir} --mandir=%{_mandir} \
    -Dopencl=enabled -Dnvcc=disabled -Dtests=disabled
ninja -C build -v %{?_smp_mflags} product

%install
meson install -C build --no-rebuild --quiet --destdir %{buildroot}
# The manual links to these, and the Meson of RHEL 8 installs no links.
ln -sf ../../rankgrid/cases ../../rankgrid/schemas %{buildroot}%{_datadir}/doc/rankgrid/

%check
%{buildroot}%{_bindir}/rankgrid run packaging/check.yaml

%files
%{_bindir}/rankgrid
%{_libexecdir}/rankgrid/
%{_datadir}/rankgrid/
%{_datadir}/bash-completion/
%{_datadir}/zsh/
%{_mandir}/man1/rankgrid*.1*
%doc %{_datadir}/doc/rankgrid/
