import type { RecordedRequest } from '../faults/recorded-request.js';

/** Events and Leases are no part of the state, and their number depends on timing. */
export function changesState({ write, resource }: RecordedRequest): boolean {
  return write && resource !== 'events' && resource !== 'leases';
}

const VERBS: Record<string, string> = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };

/** Such as `apply configmaps/home-html` or `patch webpages/home/status`. */
export function describeRequest(request: RecordedRequest): string {
  const { method, headers, resource, subresource, watch, path } = request;
  const name = nameIn(request);
  const reading = watch ? 'watch' : name ? 'get' : 'list';
  const verb = headers['content-type']?.includes('apply-patch') ? 'apply' : (VERBS[method] ?? reading);
  return `${verb} ${resource ? [resource, name, subresource].filter(Boolean).join('/') : path}`;
}

export function collectionPathOf({ path, name, subresource }: RecordedRequest): string {
  const steps = path.split('/');
  return steps.slice(0, steps.length - [name, subresource].filter(Boolean).length).join('/');
}

/** Absent if the server chose the name. */
export function objectPathOf(request: RecordedRequest): string | undefined {
  const name = nameIn(request);
  return name && `${collectionPathOf(request)}/${encodeURIComponent(name)}`;
}

function nameIn({ name, method, body }: RecordedRequest): string | undefined {
  if (name || method !== 'POST') return name;
  try {
    return (JSON.parse(body) as { metadata?: { name?: string } }).metadata?.name;
  } catch {
    return undefined;
  }
}
