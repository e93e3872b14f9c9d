// For `npm start` and the tests only: a PostgreSQL to play with.
import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { condaInstall, eventually } from 'kube-tender/testing';
import pg from 'pg';

const run = promisify(execFile);
const DEBIAN = '/usr/lib/postgresql';
const NOBODY = 65_534;
// Its input closes when this process ends, however it ends.
const SERVE = '"$0" -D data -h 127.0.0.1 -p "$1" -k "" -F 2>log & read _; kill -QUIT $!; wait; rm -rf "$PWD"';

const path = () => (process.env['PATH'] ?? '').split(delimiter).filter(Boolean);
const isGiven = () => ['PGHOST', 'PGPORT', 'PGUSER', 'PGDATABASE'].some((name) => process.env[name]);

function installedPrograms(): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  return [...path(), ...versions].find((folder) =>
    ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))),
  );
}

/** Why there can be no server, if so. */
export function whyUnavailable(): string | undefined {
  const hasConda = path().some((folder) =>
    ['micromamba', 'mamba', 'conda'].some((name) => existsSync(join(folder, name))),
  );
  if (isGiven() || installedPrograms() || hasConda) return undefined;
  return 'There is no PostgreSQL. Set the PG* variables, install the server, or put micromamba on the PATH.';
}

/** The PG* variables of a private server that ends with this process. None if the user has set their own. */
export async function startEnvironment(): Promise<Record<string, string>> {
  if (isGiven()) return {};
  const reason = whyUnavailable();
  if (reason) throw new Error(reason);
  const programs = installedPrograms() ?? (await condaInstall('postgresql-17', ['postgresql=17']));
  const cwd = mkdtempSync(join(tmpdir(), 'tender-postgres-'));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(cwd, user.uid, user.gid);

  const password = randomUUID();
  writeFileSync(join(cwd, 'password'), password);
  const flags = [
    '-D',
    'data',
    '-U',
    'postgres',
    '-A',
    'scram-sha-256',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--no-locale',
  ];
  await run(join(programs, 'initdb'), [...flags, '--no-sync'], { cwd, ...user }).catch((cause: Error) => {
    const mend = user ? ` It runs as nobody, who must be able to read ${programs} (see TENDER_CACHE_DIR).` : '';
    throw new Error(`Cannot set up PostgreSQL: ${cause.message}.${mend}`, { cause });
  });

  const port = await freePort();
  const server = spawn('sh', ['-c', SERVE, join(programs, 'postgres'), port], {
    cwd,
    ...user,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  server.unref();
  (server.stdin as Socket).unref();
  await eventually(async () => {
    const client = new pg.Client({ host: '127.0.0.1', port: Number(port), user: 'postgres', password });
    await client.connect().finally(() => client.end());
  });
  return { PGHOST: '127.0.0.1', PGPORT: port, PGUSER: 'postgres', PGPASSWORD: password, PGDATABASE: 'postgres' };
}

async function freePort(): Promise<string> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return String(port);
}
