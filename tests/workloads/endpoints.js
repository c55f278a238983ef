// Usage: endpoints.js PORT. A cheap URL and a costly one; ends with its stdin.
const http = require("http"), zlib = require("zlib");

const text = Buffer.from(Array.from({length: 20000}, (_, i) => i * 7919 % 10007).join(" "));
http.createServer((request, response) => {
    request.resume().on("end", () => {
        response.end(request.url.startsWith("/costly") ? zlib.deflateSync(text) : "ok");
    });
}).listen(Number(process.argv[2]), "127.0.0.1");
process.stdin.resume().on("end", () => process.exit());
