import { table } from '../terminal.js';
import type { ControllerDescription, DependentDescription, Description, WebhookDescription } from './description.js';
import { roleOf } from '../../../core/src/internal.js';

export function descriptionText({ name, profile, controllers, webhooks, configuration }: Description): string {
  const entries = configuration.map(({ path, value, source }) => [path, valueText(value), source]);
  return [
    `Operator ${name}${profile ? `, profile ${profile}` : ''}`,
    ...controllers.flatMap((controller) => ['', ...controllerLines(controller)]),
    ...(webhooks ? ['', 'Webhooks', ...webhookLines(webhooks)] : []),
    '',
    'Configuration',
    ...table([['KEY', 'VALUE', 'SOURCE'], ...entries], '  '),
  ].join('\n');
}

function controllerLines(controller: ControllerDescription): string[] {
  const { name, resource, enabled, dependents } = controller;
  const hasOptions = dependents.some(optionsText);
  const heading = ['DEPENDENT', 'ROLE', 'RESOURCE', 'DEPENDS ON', 'CONDITIONS', ...(hasOptions ? ['OPTIONS'] : [])];
  const rows = dependents.map((dependent, index) => [
    `${index + 1}. ${dependent.name}`,
    dependent.role,
    ...[
      dependent.kinds?.join(', ') ?? dependent.resource,
      dependent.dependsOn.join(', '),
      dependent.conditions.join(', '),
      ...(hasOptions ? [optionsText(dependent)] : []),
    ].map((cell) => cell || '-'),
  ]);
  return [
    `Controller ${name} (${controller.class}) reconciles ${resource}${enabled ? '' : ', but is switched off'}`,
    ...versionLines(controller),
    ...(rows.length > 0 ? table([heading, ...rows], '  ') : []),
  ];
}

function optionsText({ required, once, restartOn }: DependentDescription): string {
  const options = [required && 'required', once && 'once', restartOn && `restartOn (${restartOn.join(', ')})`];
  return options.filter(Boolean).join(', ');
}

function versionLines({ versions }: ControllerDescription): string[] {
  if (!versions) return [];
  const older = versions.older.map(({ name, served, deprecated }) => {
    if (!served) return `${name} (not served)`;
    return deprecated ? `${name} (deprecated)` : name;
  });
  return [`  Versions: ${[`${versions.current} (stored)`, ...older].join(', ')}`];
}

function webhookLines(webhooks: readonly WebhookDescription[]): string[] {
  const rows = webhooks.map(({ type, resource, name = '-', operations = ['-'], failurePolicy = '-' }) => [
    type,
    resource,
    name,
    operations.join(', '),
    failurePolicy,
  ]);
  return table([['TYPE', 'RESOURCE', 'NAME', 'OPERATIONS', 'ON FAILURE'], ...rows], '  ');
}

function valueText(value: unknown): string {
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

/** Every name in it has been validated, so none can close its quotes. Ids are numbers, since `end` is a keyword. */
export function mermaidGraph({ controllers }: Description): string {
  const subgraphs = controllers.flatMap(({ name, resource, enabled, dependents }, number) => {
    const primary = `c${number}`;
    const idOf = (dependent: string) => `${primary}d${dependents.findIndex((each) => each.name === dependent)}`;
    const lines = dependents.flatMap((dependent, index) => {
      const id = idOf(dependent.name);
      const title = `${index + 1}. ${dependent.name}${dependent.once ? ' (once)' : ''}`;
      const node = `${id}["${title}<br>${dependent.resource ?? dependent.role}"]`;
      const arrow = roleOf(dependent).writes === 'nothing' ? '-.->' : '-->';
      const origins = dependent.dependsOn.length > 0 ? dependent.dependsOn.map(idOf) : [primary];
      const label = dependent.conditions.includes('existsWhen') ? '|existsWhen|' : '';
      const restarts = dependent.restartOn?.map((source) => `${idOf(source)} -.->|restartOn| ${id}`) ?? [];
      return [node, ...origins.map((origin) => `${origin} ${arrow}${label} ${id}`), ...restarts];
    });
    const body = [`${primary}(["${resource}"])`, ...lines].map((line) => `    ${line}`);
    return [`  subgraph s${number} ["${name}${enabled ? '' : ' (switched off)'}"]`, ...body, '  end'];
  });
  return ['flowchart LR', ...subgraphs].join('\n');
}
