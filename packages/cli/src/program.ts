// The commands and their flags. Each is imported only when it is run, so that --help loads nothing else.
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { packageIn, SDK_ROOT } from './sdk-copy.js';

/** Runs a command line, and gives its exit code. */
export async function run(argv: readonly string[]): Promise<number> {
  let code = 0;
  // As with kubectl diff, 1 means that there are differences.
  const failure = argv[2] === 'plan' ? 2 : 1;
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => process.exit(code));
  const lazily =
    <Subject, Flags>(load: () => Promise<(subject: Subject, flags: Flags) => Promise<number | void>>) =>
    async (subject: Subject, flags: Flags) => {
      code = (await (await load())(subject, flags)) ?? 0;
    };

  const program = new Command('tender')
    .description('Builds, runs and inspects Kubernetes operators.')
    .version(packageIn(SDK_ROOT).version ?? '')
    .exitOverride();
  const onOperator = (name: string, description: string, defaultProfile: string): Command =>
    program
      .command(name)
      .description(description)
      .argument('[module]', 'the built module that runs or exports the operator (default: "main" in package.json)')
      .option('--profile <name>', `the configuration profile, or "" for none (default: ${defaultProfile})`);

  program
    .command('init')
    .description('create an operator project, with a test and a Dockerfile')
    .argument('[folder]', 'where to create it', '.')
    .option('--name <name>', "the operator's name (default: the folder's)")
    .option('--group <domain>', 'the API group of its resource (default: <name>.example.com)')
    .option('--kind <Kind>', 'the kind of its resource', 'Greeting')
    .option('--vendor', 'put the SDK into the project even if it came from a URL')
    .action(lazily(async () => (await import('./init/init.js')).init));

  onOperator('dev', 'run the operator on a local control plane, and restart it on save', 'dev, if it has a file')
    .option('--context <name>', 'use this kube context in place of a local control plane')
    .option('--kubeconfig <file>', 'use the cluster of this file in place of a local control plane')
    .action(lazily(async () => (await import('./dev/dev.js')).dev));

  onOperator('generate', 'write CRDs, RBAC and a Deployment, for Kustomize and Helm', 'prod, if it has a file')
    .option('--out <folder>', 'where to write them', 'deploy')
    .addOption(
      new Option('--into <folder>', 'write only the CRDs and RBAC, into your own chart or Kustomize base').conflicts([
        'out',
        'image',
      ]),
    )
    .option('-n, --namespace <name>', 'where Kustomize installs the operator (default: <name>-system)')
    .option('--image <reference>', "the operator's image (default: <name>:<version in package.json>)")
    .option('--check', 'write nothing, and fail if the files are stale or a CRD change breaks stored objects')
    .option('--allow-breaking', 'write a CRD even if its change breaks stored objects')
    .action(lazily(async () => (await import('./generate/generate.js')).generate));

  program
    .command('bundle')
    .description('pack the built operator and its dependencies into a folder that needs no node_modules')
    .argument('[module]', 'the built module that runs the operator (default: "main" in package.json)')
    .option('--out <folder>', 'where to write main.mjs and what it loads', 'bundle')
    .option('--external <packages...>', 'leave these packages out, to be found in node_modules at run time')
    .action(lazily(async () => (await import('./bundle/bundle.js')).bundle));

  withClusterFlags(program.command('import'))
    .description("write TypeScript types for someone else's CRDs")
    .argument('<crds...>', 'YAML or JSON files, "-" for standard input, or names with --from-cluster')
    .option('--from-cluster', 'read the CRDs of these names from the cluster')
    .option('--api-version <version>', 'the version to import (default: the stored one)')
    .option('--out <file>', 'where to write the module (default: standard output)')
    .action(lazily(async () => (await import('./import/import.js')).importCrds));

  onOperator('describe', 'show the controllers, their dependents and the configuration', '$OPERATOR_PROFILE')
    .addOption(output('mermaid', 'schema'))
    .addHelpText('after', '\n-o schema prints the JSON Schema of operator.yaml.')
    .action(lazily(async () => (await import('./describe/describe.js')).describe));

  withClusterFlags(onOperator('plan', 'show what this build would change in a cluster', 'prod, if it has a file'))
    .option('-n, --namespace <name>', 'leave out the changes in other namespaces')
    .option('--run-reconcilers', "also run the reconcilers' own methods, with any side effects that they have")
    .option('--timeout <duration>', 'how long to wait for all reconciliations', '5m')
    .addOption(output())
    .addHelpText('after', '\nExit code: 0 for no changes, 1 for changes, 2 for an error.')
    .action(lazily(async () => (await import('./plan/plan.js')).plan));

  withClusterFlags(
    onOperator('migrate', 'store all objects in the current version of their kind', 'prod, if it has a file'),
  )
    .addHelpText('after', '\nIt needs --context or --kubeconfig. It is safe to interrupt, and to run again.')
    .action(lazily(async () => (await import('./migrate/migrate.js')).migrate));

  program
    .command('explain')
    .description('ask a running operator what it did for a resource, and why')
    .argument('<kind/name...>', 'the resource, as kubectl names it')
    .option('-n, --namespace <name>', "the resource's namespace", 'default')
    .option('--port <number>', 'the local port of the operator, or of a port-forward to it', port, 8080)
    .addOption(output())
    .action(lazily(async () => (await import('./explain.js')).explain));

  try {
    await program.parseAsync(argv);
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : failure;
    // Loaded late, since it brings all of core, which --help does not need.
    (await import('./tell-error.js')).tellError(error);
    return failure;
  }
}

function withClusterFlags(command: Command): Command {
  return command
    .option('--context <name>', 'the kube context, in place of the current one')
    .option('--kubeconfig <file>', 'the kubeconfig, in place of $KUBECONFIG');
}

function output(...more: string[]): Option {
  return new Option('-o, --output <format>', 'how to print it')
    .choices(['text', 'json', 'yaml', ...more])
    .default('text');
}

function port(text: string): number {
  if (/^[1-9]\d{0,4}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 1 to 65535.');
}
