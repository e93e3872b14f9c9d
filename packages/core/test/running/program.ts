import { afterEach, expect } from '@jest/globals';
import { build } from 'esbuild';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const children: ChildProcess[] = [];
afterEach(() => children.splice(0).forEach((child) => child.kill('SIGKILL')));

/** Runs one of ./programs as a process of its own, on the test's namespace and through its proxy. */
export async function startProgram(t: OperatorTest, name: string, env: Record<string, string> = {}) {
  const cwd = t.controlPlane.directory;
  const outfile = join(cwd, `${t.namespace}-${name}.mjs`);
  await build({
    entryPoints: [fileURLToPath(new URL(`programs/${name}.ts`, import.meta.url))],
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
    external: ['@kubernetes/client-node'],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
  });
  const child = spawn(process.execPath, ['--expose-gc', outfile], {
    cwd,
    env: {
      HOME: cwd,
      KUBECONFIG: t.proxy.kubeconfig,
      OPERATOR_HTTP__PORT: '0',
      OPERATOR_DEFAULTS__NAMESPACES: t.namespace,
      OPERATOR_LEADER_ELECTION__NAMESPACE: t.namespace,
      ...env,
    },
  });
  children.push(child);
  const lines: Record<string, any>[] = [];
  let stderr = '';
  createInterface(child.stdout).on('line', (line) => lines.push(JSON.parse(line)));
  child.stderr.on('data', (chunk) => (stderr += chunk));
  return {
    child,
    lines,
    exited: once(child, 'close').then(([code]) => ({ code, stderr })),
    logged: (message: string) =>
      eventually(() => {
        expect([stderr, ...lines.map((line) => line.message)]).toContain(message);
        return lines.find((line) => line.message === message)!;
      }),
  };
}
