# shellcheck shell=sh
# Makes prefixes from conda-forge's packages, in a folder of the user's.

conda_root=${RANKGRID_STACKS:-$HOME/.cache/rankgrid-stacks}
case $conda_root in
/*) ;;
*) conda_root=$PWD/$conda_root ;;
esac

conda_architecture() {
    uname -m | sed 's/^x86_//'
}

# After `conda init` or `micromamba shell init`, each is a shell function that scripts do not see.
conda_installer() {
    for program in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
        [ -n "$program" ] && command -v "$program" && return
    done
    return 1
}

conda_say_how_to_get() {
    cat <<TEXT
There is no micromamba, mamba or conda on the PATH. Load your site's module for one of them, or get
micromamba, which is one file and needs no root:

    mkdir -p ~/.local/bin
    curl -fL -o ~/.local/bin/micromamba https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-$(conda_architecture)
    chmod +x ~/.local/bin/micromamba
    export PATH=~/.local/bin:\$PATH

Then run this command again.
TEXT
}

# The stamp is written last, so a prefix whose making was cut short is made again.
conda_is_made() {
    [ "$(cat "$conda_root/$1/.rankgrid-stack" 2>/dev/null)" = "$2" ]
}

# conda_make NAME 'PACKAGE...': makes $conda_root/NAME, unless it has just these packages already.
conda_make() (
    conda_is_made "$1" "$2" && exit
    if ! installer=$(conda_installer); then
        conda_say_how_to_get >&2
        exit 1
    fi
    mkdir -p -- "$conda_root"
    exec 9>"$conda_root/.$1.lock"
    # Some parallel file systems have no locks.
    flock 9 || true
    conda_is_made "$1" "$2" && exit
    echo "installing from conda-forge into $conda_root/$1: $2" >&2
    rm -rf "${conda_root:?}/$1"
    set -f
    # shellcheck disable=SC2086 # a list of packages
    if ! output=$("$installer" create --yes --prefix "$conda_root/$1" \
        --override-channels --channel conda-forge $2 2>&1 9>&- </dev/null); then
        printf '%s\n%s could not make %s\n' "$output" "$installer" "$conda_root/$1" >&2
        exit 1
    fi
    echo "$2" >"$conda_root/$1/.rankgrid-stack"
)
