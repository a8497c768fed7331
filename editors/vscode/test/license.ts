import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { scenario } from './scenario';
import { until, type Workbench } from './workbench';

const BUYER = 'buyer@example.com';

async function portOf(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return (server.address() as AddressInfo).port;
}

/** As much of SMTP as one letter needs. */
function mailServer(lines: string[]): Server {
  return createServer((socket) => {
    let isBody = false;
    socket.write('220 mail\r\n');
    createInterface(socket).on('line', (line) => {
      if (isBody && line !== '.') return void lines.push(line);
      isBody = /^data/i.test(line);
      socket.write(isBody ? '354 Go on\r\n' : /^quit/i.test(line) ? '221 Bye\r\n' : '250 OK\r\n');
    });
  });
}

async function nameIssuer(bench: Workbench, name: string, url: string): Promise<string> {
  const shop = join(bench.scratch, name);
  await bench.exec('onyx', 'license', 'issuer', 'init', shop, '--url', url);
  await bench.set('onyx.license.issuerFile', join(shop, 'issuer.json'));
  return shop;
}

scenario('Pro is activated with an emailed code, and deactivated', async (bench) => {
  const [spare, mail] = [createServer(), [] as string[]];
  const [port, smtp] = [await portOf(spare), await portOf(mailServer(mail))];
  await once(spare.close(), 'close');
  const shop = await nameIssuer(bench, 'online', `http://127.0.0.1:${port}`);
  const words = ['license', 'issuer', 'serve', shop, `--port=${port}`, `--smtp-port=${smtp}`];
  const server = spawn('onyx', words, { cwd: bench.scratch, env: bench.env, stdio: 'ignore' });
  try {
    const code = await bench.exec('onyx', 'license', 'issuer', 'issue', shop, '--email', BUYER);
    await until(() => fetch(`http://127.0.0.1:${port}`));
    await bench.pill('Onyx Free').click();
    await bench.choose('Activate Pro');
    await bench.answer('code from your purchase', code.trim());
    await bench.answer('The email address', BUYER);
    const [digits] = await until(
      () => /\b\d{6}\b/.exec(mail.slice(mail.indexOf('')).join()) ?? false,
    );
    await bench.answer('The six digits', digits);
    await bench.pill('PRO').click();
    await bench.choose('Manage devices');
    await bench.choose('this device');
    await bench.confirm('Deactivate');
    await bench.pill('Onyx Free').waitFor();
    assert.match(await bench.exec('onyx', 'license', 'status', '--json'), /"tier": "free"/);
  } finally {
    server.kill('SIGKILL');
  }
});

scenario('a licence file turns the tier to PRO', async (bench) => {
  const shop = await nameIssuer(bench, 'offline', bench.env.HF_ENDPOINT!);
  const file = join(bench.scratch, 'mine.onyxlicense');
  await bench.run("Onyx: Show This Device's ID");
  const [id] = /[0-9a-f]{64}/.exec(await bench.notification("device's ID").innerText())!;
  const terms = ['--email', BUYER, '--machine', id];
  writeFileSync(
    file,
    await bench.exec('onyx', 'license', 'issuer', 'offline-file', shop, ...terms),
  );
  await bench.pill('Onyx Free').click();
  await bench.choose('Activate from a file');
  await bench.chooseFile(file);
  await bench.pill('PRO').click();
  await bench.page.locator('.quick-input-title', { hasText: BUYER }).waitFor();
  await bench.look('licence');
  await bench.page.keyboard.press('Escape');
});
