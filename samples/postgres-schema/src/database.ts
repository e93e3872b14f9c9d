import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { injectable, Logger, secret, Settings } from 'kube-tender';
import pg from 'pg';
import { z } from 'zod';

/** With no URL, the driver reads the standard PG* variables. */
export class DatabaseSettings extends Settings({ databaseUrl: secret(z.string().optional()) }) {}

@injectable()
export class Database {
  /** Where applications connect. */
  readonly address: { host: string; port: string; database: string };
  readonly #pool: pg.Pool;

  constructor({ databaseUrl }: DatabaseSettings, log: Logger) {
    const config = { connectionString: databaseUrl, connectionTimeoutMillis: 10_000, query_timeout: 30_000 };
    const { host, port, database = '' } = new pg.Client(config);
    this.address = { host, port: String(port), database };
    this.#pool = new pg.Pool(config).on('error', ({ message }) => log.warn(`Lost PostgreSQL: ${message}`));
  }

  async first<Row extends pg.QueryResultRow>(query: string, ...values: string[]): Promise<Row | undefined> {
    return (await this.#pool.query<Row>(query, values)).rows[0];
  }

  /**
   * Runs the statements as one transaction. The server must be the one to give up: a backend that waits for a lock
   * does not notice that its client has left, and holds up everyone who queues behind it.
   */
  async execute(...statements: string[]): Promise<void> {
    const limits = [`SET LOCAL lock_timeout = '2s'`, `SET LOCAL statement_timeout = '20s'`];
    await this.#pool.query([...limits, ...statements].join(';'));
  }

  dispose(): Promise<void> {
    return this.#pool.end();
  }
}

/** A password as PostgreSQL stores it. The server may log a statement, so the password itself is never sent. */
export function scramVerifier(password: string): string {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(password.normalize('NFKC'), salt, 4096, 32, 'sha256');
  const key = (name: string) => createHmac('sha256', salted).update(name).digest();
  const stored = createHash('sha256').update(key('Client Key')).digest('base64');
  return `SCRAM-SHA-256$4096:${salt.toString('base64')}$${stored}:${key('Server Key').toString('base64')}`;
}
