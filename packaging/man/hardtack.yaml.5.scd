hardtack.yaml(5)

# NAME

hardtack.yaml - what is on a sandbox's disk, and what is running when it is restored

# DESCRIPTION

A template is a YAML file that *hardtack-build*(1) compiles and *hardtack-check*(1) validates. Only
*from* is required. Unknown and duplicate keys are errors.

Text is taken exactly as typed. A _command_ is a string for /bin/sh -c, or a list that is run with no
shell. A _mode_ is always octal. A _size_ is such as 512M, and a _duration_ such as 30s. Paths of the
host are relative to the template's folder.

# KEYS

*from*
	The base: see *BASES*.

*name*
	The bundle's name. The default is the folder's.

*packages*
	Lists under *apt*, *apk*, *pip* and *npm*, which are installed in that order before the steps,
	and pinned in hardtack.lock. A name that starts with ./ is a file. *pip* also takes
	{*requirements*: _file_}.

*steps*
	A list: see *STEPS*.

*env*
	Variables for steps, *start* and exec. $NAME is the base's value, and $$ is a dollar sign.

*args*
	Defaults for *--arg*. They are variables of the steps only.

*user*
	Who runs *start* and exec: _name_ or _uid_, with :_group_ if wanted. A name that the image lacks
	is added. The default is the base's, or else root.

*workdir*
	Where *start* and exec begin. It is made if it is missing.

*machine*
	*cpus* (1), *memory* (512M), *disk* (free space; 2G) and *kernel* (Debian's cloud kernel; or
	*lean*, or a file).

*start*
	A command that is left running in the snapshot.

*ready*
	When *start* is ready: one of *port*, *url*, *file* and *run*, with *timeout* (2m). Without it,
	*start* must live for a second.

*warm*
	Commands that run before the freeze, so that what they read is in the snapshot's memory.

*rehearse*
	A command that a host may run once under emulation, so that its sandboxes find that code already
	translated. It runs apart from the sandbox, with no network, and nothing that it does is kept.

*on_restore*
	A command that runs first in each new sandbox or fork. It is the place to reseed *start*'s
	random numbers. Its failure fails the restore.

*network*
	*none* (the default), *internet*, or {*allow*: [_host_[:_port_], ...]}.

*tests*
	Commands that must pass on a restored copy. Each is a command, or *run* with *stdout*, *status*
	and *timeout*.

*labels*
	Notes that are kept in the bundle.

# BASES

python:3.12-slim, or {*image*: _name_}
	An OCI image, as Docker spells it.

{*debian*: bookworm}, {*ubuntu*: noble}
	Bootstrapped from the distribution's archive. *mirror* replaces the host's.

{*tar*: _file_}
	An archive of a root file system, plain or compressed.

{*oci*: _path_}
	An OCI layout, or an archive from docker save.

{*template*: _path_}
	Another template, a saved bundle, or a bundle's name. Every setting but *name* is inherited.

{*dockerfile*: _file_}
	A Dockerfile, with *context*, *target* and *images*.

scratch
	Nothing.

# STEPS

Steps run in order, as root, in a sandbox of their own, and each is cached.

*run*: _command_
	With *user*, *workdir*, *env*, *network*, *timeout*, *secrets* and *cache*. A secret is
	/run/secrets/_id_, for that step alone. With *cache*: false it runs in every build.

*copy*: _source_
	From the template's folder, or from the tar file that *archive* names. With *to* (required),
	*owner* and *mode*.

*write*: _path_
	With *content* (required), *owner* and *mode*.

*mkdir*: _path_
	With *owner* and *mode*. With *enter*: true, later steps and sandboxes begin there.

*add_user*: _name_
	Adds an account, unless it exists.

*apt*, *apk*, *pip*, *npm*
	As under *packages*, but at this point. With *env* and *timeout*.

*env*
	Sets variables for later steps, *start* and exec.

# EXAMPLE

```
name: notes
from: {debian: bookworm}
packages:
  apt: [python3]
steps:
  - write: /www/index.html
    content: Hello
user: user
start: python3 -m http.server -d /www 8000
ready: {port: 8000}
tests:
  - {run: python3 -c "print(6*7)", stdout: "42\\n"}
```

# SEE ALSO

*hardtack*(1), and @DOCDIR@/templates.md for every rule and limit. The JSON Schema for editors is
share/hardtack/hardtack.schema.json.
