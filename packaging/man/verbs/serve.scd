# EXAMPLES

```
hardtack serve &
eval "$(hardtack serve --print-env)"
node my-agent.js
```

@DOCDIR@/how-to/server.md shows how to deploy the server with systemd and TLS.
@DOCDIR@/reference/api.md lists the differences from E2B.
