# EXAMPLES

```
hardtack serve &
eval "$(hardtack serve --print-env)"
node my-agent.js
```

@DOCDIR@/api.md says what is compatible. server.md beside it has keys, TLS, limits, monitoring
and the systemd unit, hardtack@.service.
