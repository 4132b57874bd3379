// Flawed on purpose. Each route is its sample value and what it does with a value.
const { execFileSync, execSync } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const path = require("node:path");

const routes = {
  "/sum": ["1+2", (q) => eval(`(${q})`)],
  "/greet": ["you", (q) => eval(`'Hello ${q}'`)],
  "/literal": ["you", (q) => eval("`Hello " + q + "`")],
  "/parse": ["12", (q) => JSON.parse(q)],
  "/lookup": ["me", (q) => execSync(`echo "${q}"`)],
  "/lookup-argument": ["me", (q) => execFileSync("echo", [q])],
  "/read": ["terms.txt", (q) => readFileSync(path.join(process.cwd(), q))],
  "/basename": ["terms.txt", (q) => readFileSync(path.basename(q))],
};

createServer((request, response) => {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname === "/") {
    response.setHeader("Content-Type", "text/html");
    const links = Object.entries(routes).map(
      ([route, [sample]]) => `<a href="${route}?q=${encodeURIComponent(sample)}">Open</a>`,
    );
    return response.end(links.join(""));
  }
  response.setHeader("Content-Type", "text/plain");
  try {
    response.end(String(routes[url.pathname][1](url.searchParams.get("q"))));
  } catch (error) {
    response.statusCode = url.pathname in routes ? 500 : 404;
    response.end(error.message);
  }
}).listen(Number(process.argv[2]), "127.0.0.1");
