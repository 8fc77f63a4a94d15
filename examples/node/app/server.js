// Answers a request's Markdown body with HTML.
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { marked } = require("marked");

http
  .createServer(async (request, response) => {
    try {
      const html = marked.parse(await text(request));
      response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(html);
    } catch (error) {
      response.writeHead(400).end(`${error.message}\n`);
    }
  })
  .listen(3000);
