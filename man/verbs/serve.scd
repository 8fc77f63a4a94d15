# EXAMPLES

```
hardtack serve &
eval "$(hardtack serve --print-env)"
node my-agent.js
```

@DOCDIR@/api.md says what is compatible, and how to serve more than one machine.
