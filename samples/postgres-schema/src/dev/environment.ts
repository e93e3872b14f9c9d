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
const PACKAGE = 'postgresql=17';
/** PostgreSQL refuses to run as root, so it then runs as nobody. */
const USER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
const INITDB = '-D data -U postgres -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync';
// Its input gives the server's pid, and closes when this process ends, however it ends.
const KEEP = 'read server && { read _; kill -QUIT "$server"; }; rm -rf "$PWD" || { sleep 5; rm -rf "$PWD"; }';

const path = () => (process.env['PATH'] ?? '').split(delimiter).filter(Boolean);
const isGiven = () => ['PGHOST', 'PGPORT', 'PGUSER', 'PGDATABASE'].some((name) => process.env[name]);
const findConda = () =>
  ['micromamba', 'mamba', 'conda']
    .flatMap((name) => path().map((folder) => join(folder, name)))
    .find((file) => existsSync(file));

function installedPrograms(): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  return [...path(), ...versions].find((folder) =>
    ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))),
  );
}

/** Why there can be no server, if so. */
export function whyUnavailable(): string | undefined {
  if (isGiven() || installedPrograms() || findConda()) return undefined;
  return 'There is no PostgreSQL. Set the PG* variables, install the server, or put micromamba on the PATH.';
}

/** The PG* variables of a private server that ends with this process. None if the user has set their own. */
export async function startEnvironment(): Promise<Record<string, string>> {
  if (isGiven()) return {};
  const reason = whyUnavailable();
  if (reason) throw new Error(reason);
  return startServer(installedPrograms());
}

/** Starts a server from this folder of programs, or else from conda-forge's. */
export async function startServer(installed?: string): Promise<Record<string, string>> {
  const cwd = mkdtempSync(join(tmpdir(), 'tender-postgres-'));
  const keeper = spawn('sh', ['-c', KEEP], { cwd, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  keeper.unref();
  (keeper.stdin as Socket).unref();
  if (USER) chownSync(cwd, USER.uid, USER.gid);

  const programs = installed ?? (await condaPrograms(cwd));
  const password = randomUUID();
  writeFileSync(join(cwd, 'password'), password);
  await run(join(programs, 'initdb'), INITDB.split(' '), { cwd, ...USER }).catch((cause: Error) => {
    const mend = USER ? ` It runs as nobody, who must be able to read ${programs}.` : '';
    throw new Error(`Cannot set up PostgreSQL: ${cause.message}.${mend}`, { cause });
  });

  const port = await freePort();
  const flags = ['-D', 'data', '-h', '127.0.0.1', '-p', port, '-k', '', '-F'];
  const server = spawn(join(programs, 'postgres'), flags, { cwd, ...USER, detached: true, stdio: 'ignore' });
  server.unref();
  keeper.stdin.write(`${server.pid}\n`);
  await eventually(async () => {
    const client = new pg.Client({ host: '127.0.0.1', port: Number(port), user: 'postgres', password });
    await client.connect().finally(() => client.end());
  });
  return { PGHOST: '127.0.0.1', PGPORT: port, PGUSER: 'postgres', PGPASSWORD: password, PGDATABASE: 'postgres' };
}

async function condaPrograms(cwd: string): Promise<string> {
  const conda = findConda();
  if (!USER || !conda) return condaInstall('postgresql-17', [PACKAGE]);
  // The cache is in root's home, which is closed to other users, and an installation cannot be moved.
  const prefix = join(cwd, 'conda');
  process.stderr.write(`Installing ${PACKAGE} from conda-forge into ${prefix}\n`);
  await run(conda, [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    PACKAGE,
  ]);
  return join(prefix, 'bin');
}

async function freePort(): Promise<string> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return String(port);
}
