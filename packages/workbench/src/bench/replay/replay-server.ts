import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import {
  createSecureServer,
  type Http2SecureServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
} from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { KubernetesObject } from '../../../../core/src/index.js';
import { record, type RecordedRequest } from '../../../../testing/src/faults/recorded-request.js';
import type { Recording } from './recording.js';

interface Collection {
  readonly stored: Map<string, KubernetesObject>;
  /** What each write is answered with. */
  readonly written: ReadonlyMap<string, KubernetesObject>;
  readonly watches: Set<Http2ServerResponse>;
}

const HEADERS = { 'content-type': 'application/json', 'cache-control': 'no-cache, private' };
const byName = (objects: readonly KubernetesObject[]) => new Map(objects.map((each) => [each.metadata.name, each]));

/** Answers lists, watches and writes from a recording. It checks nothing, so it serves measurements and never tests. */
export class ReplayServer {
  writes = 0;
  readonly #collections: ReadonlyMap<string, Collection>;
  readonly #server: Http2SecureServer;
  /** Above every recorded one. */
  #version = 10_000_000;

  /** The folder holds a control plane's certificates. */
  constructor(recording: Recording, folder: string) {
    this.#collections = new Map(
      recording.map(({ plural, before, after }) => [
        plural,
        { stored: byName(before), written: byName(after), watches: new Set() },
      ]),
    );
    const [cert, key] = ['server.crt', 'server.key'].map((file) => readFileSync(join(folder, file)));
    this.#server = createSecureServer({ cert, key, allowHTTP1: true, noDelay: true }, (incoming, response) => {
      this.#serve(incoming, response).catch((error: Error) => response.destroy(error));
    });
  }

  /** Gives its URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `https://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close();
  }

  async #serve(incoming: Http2ServerRequest, response: Http2ServerResponse): Promise<void> {
    const request = record(incoming, await text(incoming));
    const collection = this.#collections.get(request.resource ?? '');
    if (collection && request.watch) {
      collection.watches.add(response.on('close', () => collection.watches.delete(response)));
      return void response.writeHead(200, HEADERS).write('\n');
    }
    const reply = !collection ? {} : request.write ? this.#write(collection, request) : this.#list(collection, request);
    const body = Buffer.from(`${JSON.stringify(reply)}\n`);
    response.writeHead(200, { ...HEADERS, 'content-length': body.length }).end(body);
  }

  #write({ stored, written, watches }: Collection, { name = '' }: RecordedRequest): KubernetesObject {
    const recorded = written.get(name);
    if (!recorded) throw new Error(`The recording has no write of ${name}.`);
    const object = { ...recorded, metadata: { ...recorded.metadata, resourceVersion: String(++this.#version) } };
    const line = `${JSON.stringify({ type: stored.has(name) ? 'MODIFIED' : 'ADDED', object })}\n`;
    stored.set(name, object);
    this.writes++;
    for (const watch of watches) watch.write(line);
    return object;
  }

  #list({ stored }: Collection, { query }: RecordedRequest): object {
    const start = Number(query.get('continue'));
    const end = start + (Number(query.get('limit')) || stored.size);
    const metadata = { resourceVersion: String(this.#version), continue: end < stored.size ? String(end) : undefined };
    return { metadata, items: [...stored.values()].slice(start, end) };
  }
}
