import {
  type Attributes,
  ProxyTracerProvider,
  type Span,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { asError } from '../support/errors.js';

const SCOPE = 'kube-tender';

/** For work that would otherwise join the trace of whatever queued it, in a chain with no end. */
export const NEW_TRACE: SpanOptions = { root: true };

/** For a request to a server. */
export const CLIENT_SPAN: SpanOptions = { kind: SpanKind.CLIENT };

/** Runs the task in a span, and gives it the span if that records. With no OpenTelemetry SDK installed, it only runs the task. */
export function traced<T>(
  name: string,
  attributes: () => Attributes,
  task: (span?: Span) => Promise<T>,
  options: SpanOptions = {},
): Promise<T> {
  if (!isSdkInstalled()) return task();
  return trace.getTracer(SCOPE).startActiveSpan(name, options, (span) => {
    if (!span.isRecording()) return task();
    span.setAttributes(attributes());
    return task(span)
      .catch((error: unknown) => {
        // The name only: a message may quote a secret, and spans do not pass the redactor.
        span.setStatus({ code: SpanStatusCode.ERROR }).setAttribute('error.type', asError(error).name);
        throw error;
      })
      .finally(() => span.end());
  });
}

/** A server's URL, as OpenTelemetry's conventions for HTTP name its parts. */
export function serverAttributes(server: string): Attributes {
  const { hostname, port, protocol } = new URL(server);
  return {
    'server.address': hostname.replace(/^\[|\]$/g, ''),
    'server.port': Number(port) || (protocol === 'https:' ? 443 : 80),
  };
}

/** Marks the active span as failed, for a step that reports its failure and does not throw it. */
export function markSpanFailed(error: Error): void {
  trace.getActiveSpan()?.setStatus({ code: SpanStatusCode.ERROR }).setAttribute('error.type', error.name);
}

/** Asked each time, since an SDK may be installed late. The API's own stand-ins allocate a span and a context. */
export function isSdkInstalled(): boolean {
  const provider = trace.getTracerProvider();
  return !(provider instanceof ProxyTracerProvider) || provider.getDelegateTracer(SCOPE) !== undefined;
}
