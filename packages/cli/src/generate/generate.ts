import { statSync } from 'node:fs';
import { StartupError } from '../../../core/src/index.js';
import { type Environment, type OperatorDefinition, resolveConfiguration } from '../../../core/src/internal.js';
import { checkOneVersionEach, tellOfCrdWarnings } from '../crd-warnings.js';
import { inspect } from '../inspect.js';
import { loadCurrentOperator } from '../load-operator.js';
import { withProfile } from '../project.js';
import { packageIn } from '../sdk-copy.js';
import { inert, print, tell } from '../terminal.js';
import { installationOf } from './installation.js';
import { fullOutput } from './layouts.js';
import { carryOut, revise } from './output-folder.js';
import { outputInto } from './own-folder.js';

export interface GenerateFlags {
  readonly out: string;
  /** A chart or Kustomize base of the user's. */
  readonly into?: string;
  readonly profile?: string;
  readonly namespace?: string;
  readonly image?: string;
  readonly check?: boolean;
  readonly allowBreaking?: boolean;
}

export async function generate(module: string | undefined, flags: GenerateFlags): Promise<number> {
  if (flags.out === '' || statSync(flags.out, { throwIfNoEntry: false })?.isFile())
    throw new Error(`--out takes a folder, such as deploy, and not ${JSON.stringify(flags.out)}.`);
  const folder = flags.into ?? flags.out;
  const layOut = flags.into === undefined ? fullOutput : outputInto(flags.into);
  const definition = await loadCurrentOperator(module);
  // The Pod will not have this shell's variables, and the output must be the same on every machine.
  const env = withProfile({}, flags.profile, 'prod');
  const assembly = await inspect(definition, env);
  checkOneVersionEach(assembly);
  const installation = installationOf(assembly, { ...flags, version: packageIn('.').version });
  tellOfCrdWarnings(assembly);
  const output = layOut(installation);
  const revision = await revise(folder, output, installation.crds);
  const { writes, removals, foreign, breaking } = revision;
  if (foreign.length > 0)
    throw new Error(`${foreign[0]} exists, and tender generate did not write it. Move it, or choose another folder.`);

  const stale = [...writes.keys(), ...removals];
  const isRefused = breaking.length > 0 && !flags.allowBreaking;
  if (isRefused) {
    tell(
      ['error: these changes can break stored objects:', ...breaking.map((change) => `  ${inert(change)}`)].join('\n'),
    );
    tell('Undo them, or run tender generate --allow-breaking.');
  } else if (stale.length === 0) print(`${folder} is up to date.`);
  else if (flags.check)
    tell(
      ['error: these files are stale. Run tender generate, or give --check the flags that wrote them.', ...stale].join(
        '\n  ',
      ),
    );
  else {
    await carryOut(revision);
    print(
      [...[...writes.keys()].map((path) => `wrote ${path}`), ...removals.map((path) => `removed ${path}`)].join('\n'),
    );
    if (flags.into === undefined) await tellOfMissingSettings(definition, env);
    for (const reminder of revision.reminders) tell(`warning: ${inert(reminder)}`);
    for (const advice of output.advice ?? []) tell(advice);
  }
  return isRefused || (flags.check && stale.length > 0) ? 1 : 0;
}

async function tellOfMissingSettings(definition: OperatorDefinition, env: Environment): Promise<void> {
  await resolveConfiguration(definition, { env, cwd: process.cwd() }).catch((error: unknown) => {
    if (!(error instanceof StartupError)) throw error;
    const secret = `${definition.name}-settings`;
    tell([`The Pod takes variables from the Secret ${secret}. It needs these:`, ...error.problems].join('\n  '));
  });
}
