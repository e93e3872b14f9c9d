import { hostControlPlane } from './control-plane/shared.js';

let hosting: Promise<unknown> | undefined;

/**
 * The `globalSetup` of Jest or Vitest: gives all workers one control plane, which starts on first use and ends with the runner.
 * It needs no teardown, and watch mode keeps the same servers from run to run.
 */
export default async function setup(): Promise<void> {
  await (hosting ??= hostControlPlane());
}
