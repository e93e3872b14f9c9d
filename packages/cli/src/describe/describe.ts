import { configurationSchema } from '../../../core/src/internal.js';
import { tellOfCrdWarnings } from '../crd-warnings.js';
import { inspect } from '../inspect.js';
import { loadCurrentOperator } from '../load-operator.js';
import { withProfile } from '../project.js';
import { print } from '../terminal.js';
import { dataText } from '../yaml-text.js';
import { descriptionOf } from './description.js';
import { descriptionText, mermaidGraph } from './views.js';

export interface DescribeFlags {
  readonly profile?: string;
  readonly output: 'text' | 'json' | 'yaml' | 'mermaid' | 'schema';
}

export async function describe(module: string | undefined, { profile, output }: DescribeFlags): Promise<void> {
  const definition = await loadCurrentOperator(module);
  // Before the files are read: the schema is most wanted while they are wrong.
  if (output === 'schema') return print(dataText(await configurationSchema(definition), 'json'));
  const assembly = await inspect(definition, withProfile(process.env, profile));
  tellOfCrdWarnings(assembly);
  const description = descriptionOf(assembly);
  if (output === 'text') print(descriptionText(description));
  else print(output === 'mermaid' ? mermaidGraph(description) : dataText(description, output));
}
