hardtack(1)

# NAME

hardtack - compile a template into a sandbox that has already booted

# SYNOPSIS

*hardtack* _VERB_ [OPTIONS] ...

*hardtack* *--help* | *--version*

# DESCRIPTION

hardtack compiles a YAML template into a disk, boots it once, freezes it with its memory, and
stores that as a _bundle_, which goes through any OCI registry. Each _sandbox_ is a fresh virtual
machine that is restored from a bundle. It needs no daemon, no root and no KVM.

Results go to standard output, and progress to standard error.

# VERBS

@VERBS@

# OPERANDS

_PATH_
	A template, a Dockerfile, or a folder that holds one. The default is the current folder.

_REF_
	A bundle: _name_[:_tag_], _host_/_name_[:_tag_|@_digest_], a digest, or at least 8 of its first
	digits.

_ID_
	A sandbox's id, or the name that it was created with.

_DURATION_, _SIZE_
	Such as 500ms, 30s or 1h30m; and 512M or 1.5G, in powers of 1024.

# EXIT STATUS

0 on success, 1 on failure, and 2 for bad usage or a bad template. *run*, *exec*, *shell* and
*attach* exit with the command's status: see *hardtack-run*(1).

# ENVIRONMENT

*HARDTACK_HOME*
	The store. The default is $XDG_DATA_HOME/hardtack, or else ~/.local/share/hardtack.

*HARDTACK_ACCEL*
	*auto*, *kvm* or *tcg*: the default of *--accel*.

*HARDTACK_QEMU*
	The QEMU binary to use.

*HARDTACK_PRIME*
	With *no*, every emulated sandbox starts a new QEMU, and not the saved process of one that has
	already translated the guest's code.

*HARDTACK_CGROUP*
	The control group in which each monitor gets its own, or *none*.

*HARDTACK_SIGNING_KEY*
	The PEM text of the key that *sign* uses.

*HARDTACK_CA_FILE*
	More certificate authorities, for registries and downloads.

*HARDTACK_PLAIN_HTTP*
	Registries to speak to without TLS, separated by commas.

*HARDTACK_MANIFEST_BLOBS*
	The most blobs that a bundle's manifest may list, for registries that limit them.

*HARDTACK_DOWNLOADS*
	A folder of downloads that several stores share.

*HARDTACK_DEBIAN_MIRROR*, *HARDTACK_DEBIAN_SECURITY_MIRROR*, *HARDTACK_UBUNTU_MIRROR*, *HARDTACK_ALPINE_MIRROR*
	A mirror to use ahead of the host's apt sources.

*HARDTACK_ARCHIVE_KEYRING*
	The keys of a mirror that signs with its own.

*HARDTACK_SNAPSHOT_ARCHIVE*
	Where pinned packages are found once the mirror has dropped them.

*E2B_API_KEY*
	The key that *serve* requires, in place of the one that it makes.

*http_proxy*, *https_proxy*, *all_proxy*, *no_proxy*
	Proxies for registries, downloads and steps.

# FILES

_hardtack.yaml_, _hardtack.lock_
	A template, and the base, kernel and packages that it is pinned to.

_/etc/hardtack/trust.json_, _~/.config/hardtack/trust.json_
	Whose signature a bundle needs, by where it comes from.

_~/.config/hardtack/signing.key_, _signing.pub_
	The default key pair.

_~/.docker/config.json_
	Credentials for registries.

# EXAMPLES

```
hardtack init hello && hardtack build hello
hardtack run hello -- uname -a

hardtack create --name work hello
hardtack exec work -- touch note
hardtack fork work -n 3
```

# SECURITY

Without KVM, guests are emulated, and QEMU promises no isolation: the jail around QEMU is then the
only boundary. *hardtack doctor* shows which protections are in force.

# SEE ALSO

*hardtack-run*(1), *hardtack.yaml*(5), and the manual in @DOCDIR@.
