# What E2B's SDKs get when they name no template: bash, Python, Node, git and curl, for a user who
# may sudo.
#
#   hardtack build examples/base
#   hardtack run base -- bash -l -c 'sudo id -un'
name: base
from: {debian: bookworm}
packages:
  apt: [sudo, ca-certificates, curl, git, less, procps, unzip, xz-utils,
        python3, python-is-python3, python3-pip, python3-venv, nodejs, npm]
env:
  LANG: C.UTF-8
  SHELL: /bin/bash
steps:
  # The SDKs run every command in a login shell. Debian's profile would start programs each time,
  # and replace the template's PATH.
  - copy: profile
    to: /etc/profile
  - write: /etc/sudoers.d/user
    mode: 0440
    content: |
      user ALL=(ALL:ALL) NOPASSWD: ALL
      Defaults !fqdn, !secure_path, !use_pty, !pam_session, !syslog
  # `pip install` and `npm install -g` write to /usr/local, and need no sudo.
  - write: /etc/pip.conf
    content: |
      [global]
      break-system-packages = true
      root-user-action = ignore
  - run: |
      set -e
      rm -f /etc/skel/.profile /etc/skel/.bashrc /etc/skel/.bash_logout /root/.profile /root/.bashrc
      useradd --create-home --shell /bin/bash --groups sudo user
      mkdir -p /usr/local/lib/node_modules
      chown -R user:user /usr/local
    network: none
user: user
workdir: /home/user
# E2B programs count on it, and a request alone does not give it.
network: internet
machine: {memory: 512M, disk: 4G}
# What these read is in the snapshot's memory, so no sandbox reads it from the disk again.
warm:
  - [bash, -l, -c, "ls -l / | cat; sudo true; git --version; curl --version"]
  - [python, -c, "import json, os, re, subprocess"]
  - [node, -e, "0"]
# Under emulation, what this runs is translated once for each host, and not in each sandbox.
rehearse: [bash, -l, -c, "python -c pass"]
tests:
  - run: [bash, -l, -c, "id -un; pwd; sudo id -un"]
    stdout: "user\n/home/user\nroot\n"
  - run: [env, "PATH=/opt/bin:/usr/bin", bash, -l, -c, "echo $PATH"]
    stdout: "/opt/bin:/usr/bin\n"
