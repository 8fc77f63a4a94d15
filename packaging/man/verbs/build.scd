# FILES

_hardtack.yaml_
	The template: see *hardtack.yaml*(5).

_hardtack.lock_
	Written beside it. With it, the same template gives the same disk on any day.

_.hardtackignore_, _.dockerignore_
	What *copy* steps do not see.

# EXAMPLES

```
hardtack build -t app:1.0 .
hardtack build --locked --arg VERSION=2 --secret token=token.txt .
hardtack build --steps-in guest unread-template/
```
