# Python with numpy and pandas, for an ordinary user.
#
#   hardtack build examples/python
#   hardtack run python -- python3 -c 'import pandas; print(pandas.Series([1, 2, 3]).sum())'
name: python
from: {debian: bookworm}
packages:
  apt: [python3, python-is-python3, python3-numpy, python3-pandas]
env:
  LANG: C.UTF-8
user: user
workdir: /workspace
# What this reads is in the snapshot's memory, so no sandbox reads it from the disk again.
warm:
  - python3 -c "import numpy, pandas"
# Under emulation, what this runs is translated once for each host, and not in each sandbox.
rehearse: [python3, -c, pass]
tests:
  - run: python3 -c "import pandas; print(pandas.Series([6, 7]).prod())"
    stdout: "42\n"
  - run: id -un && touch note
    stdout: "user\n"
