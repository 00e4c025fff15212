// Serves the package on this machine, and drives headless Chromium through a pipe.

import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {readFile} from 'node:fs/promises';
import {createServer} from 'node:http';
import {extname, join} from 'node:path';

import {PACKAGE, SCRATCH} from './support.mjs';

const TYPES = {'.html': 'text/html', '.mjs': 'text/javascript'};

export async function openBrowser() {
  const server = createServer(async (request, response) => {
    const {pathname} = new URL(request.url, 'http://localhost');
    const body = await readFile(join(PACKAGE, pathname)).catch(() => undefined);
    response.writeHead(body ? 200 : 404, {
      'Content-Type': TYPES[extname(pathname)] ?? 'application/octet-stream',
    });
    response.end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const chromium = spawn(
      'chromium-headless-shell',
      [
        '--no-sandbox', '--remote-debugging-pipe', '--window-size=960,800',
        '--disable-background-networking', '--autoplay-policy=no-user-gesture-required',
        '--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream',
        `--user-data-dir=${join(SCRATCH, 'profile')}`
      ],
      {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
  const waiting = new Map();
  const uncaught = [];
  let received = '';
  chromium.stdio[4].setEncoding('utf8').on('data', text => {
    const messages = (received + text).split('\0');
    received = messages.pop();
    for (const message of messages.map(JSON.parse)) {
      if (message.method === 'Runtime.exceptionThrown') uncaught.push(message.params);
      waiting.get(message.id)?.(message);
    }
  });
  let sessionId;
  async function send(method, params = {}) {
    const id = waiting.size + 1;
    chromium.stdio[3].write(`${JSON.stringify({id, method, params, sessionId})}\0`);
    const {error, result} = await new Promise(resolve => waiting.set(id, resolve));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  const {targetId} = await send('Target.createTarget', {url: 'about:blank'});
  ({sessionId} = await send('Target.attachToTarget', {targetId, flatten: true}));
  await send('Runtime.enable');

  // Calls a function in the page.
  async function call(body, ...values) {
    const {result, exceptionDetails} = await send('Runtime.evaluate', {
      expression: `(${body})(...${JSON.stringify(values)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  async function until(body, ...values) {
    for (const end = Date.now() + 60_000; Date.now() < end;) {
      if (await call(body, ...values)) return;
      await new Promise(resolve => setTimeout(resolve, 50));
    }
    throw new Error(`never true: ${body}\n${await call(() => document.body.innerText)}`);
  }

  return {
    call,
    until,
    uncaught,
    async visit(path) {
      const url = `http://127.0.0.1:${server.address().port}/${path}`;
      await send('Page.navigate', {url});
      await until(here => location.href === here && document.readyState === 'complete', url);
    },
    async choose(id, file) {
      const {result} = await send(
          'Runtime.evaluate', {expression: `document.getElementById('${id}')`});
      await send('DOM.setFileInputFiles', {objectId: result.objectId, files: [file]});
    },
    screenshot: async () =>
        Buffer.from((await send('Page.captureScreenshot')).data, 'base64'),
    async close() {
      sessionId = undefined;
      send('Browser.close');
      await once(chromium, 'exit');
      server.close();
    },
  };
}
