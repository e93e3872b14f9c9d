import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Logger } from './logger.js';
import { scrapeUsers } from './metrics-registry.js';

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];
const QUEUE = ['name', 'controller'] as const;
const DEPENDENT = ['controller', 'dependent'] as const;

export type WebhookSeries = ReturnType<Metrics['addWebhookSeries']>;

/** One operator's series. Those that controller-runtime also has bear its names, so its dashboards fit. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #collectors: (() => void)[] = [];
  #scrapeUsers: (() => Promise<string>) | undefined;

  readonly reconciles = this.#counter('controller_runtime_reconcile_total', 'Reconciliations.', [
    'controller',
    'result',
  ]);
  readonly errors = this.#counter('controller_runtime_reconcile_errors_total', 'Failed reconciliations.', [
    'controller',
  ]);
  readonly terminalErrors = this.#counter(
    'controller_runtime_terminal_reconcile_errors_total',
    'Failures that are not retried.',
    ['controller'],
  );
  readonly timeouts = this.#counter('controller_runtime_reconcile_timeouts_total', 'Reconciliations that timed out.', [
    'controller',
  ]);
  readonly reconcileTime = this.#histogram('controller_runtime_reconcile_time_seconds', 'Time per reconciliation.', [
    'controller',
  ]);
  readonly activeWorkers = this.gauge('controller_runtime_active_workers', 'Reconciliations in progress.', [
    'controller',
  ]);
  readonly maxWorkers = this.gauge('controller_runtime_max_concurrent_reconciles', 'The configured concurrency.', [
    'controller',
  ]);

  readonly queueDepth = this.gauge('workqueue_depth', 'Primaries that wait for a worker.', QUEUE);
  readonly queueAdds = this.#counter('workqueue_adds_total', 'Additions to the queue.', QUEUE);
  readonly queueRetries = this.#counter('workqueue_retries_total', 'Retries scheduled.', QUEUE);
  readonly queueTime = this.#histogram('workqueue_queue_duration_seconds', 'Time spent waiting for a worker.', QUEUE);
  readonly workTime = this.#histogram('workqueue_work_duration_seconds', 'Time spent in a worker.', QUEUE);
  readonly unfinishedWork = this.gauge(
    'workqueue_unfinished_work_seconds',
    'The summed age of runs in progress.',
    QUEUE,
  );
  readonly longestRunning = this.gauge(
    'workqueue_longest_running_processor_seconds',
    'The age of the oldest run in progress.',
    QUEUE,
  );

  readonly requests = this.#counter('rest_client_requests_total', 'Requests to the API server.', [
    'code',
    'method',
    'host',
  ]);
  readonly leader = this.gauge('leader_election_master_status', '1 while this process holds the lease.', ['name']);

  readonly writes = this.#counter('tender_dependent_writes_total', 'Objects created, updated or deleted.', [
    ...DEPENDENT,
    'action',
  ]);
  readonly drift = this.#counter('tender_dependent_drift_total', 'Repairs of changes made by others.', DEPENDENT);
  readonly fights = this.#counter(
    'tender_dependent_fights_total',
    'Repairs put off because another party keeps undoing them.',
    DEPENDENT,
  );
  readonly cachedObjects = this.gauge('tender_cache_objects', 'Objects in the caches.', ['resource']);
  readonly watchHealthy = this.gauge('tender_watch_healthy', '1 while every watch on the kind works.', ['resource']);
  readonly watchFailures = this.#counter('tender_watch_failures_total', 'Lists and watches that failed.', ['resource']);

  constructor() {
    // prom-client's default set starts an event-loop timer and a GC observer that cannot be stopped.
    const cpu = this.#counter('process_cpu_seconds_total', 'CPU time used.', []);
    const resident = this.gauge('process_resident_memory_bytes', 'Resident memory.', []);
    const heap = this.gauge('nodejs_heap_size_used_bytes', 'JavaScript heap in use.', []);
    this.onScrape(() => {
      const { user, system } = process.cpuUsage();
      const { rss, heapUsed } = process.memoryUsage();
      cpu.reset();
      cpu.inc((user + system) / 1e6);
      resident.set(rss);
      heap.set(heapUsed);
    });
  }

  /** Called once, and only by an operator that has webhooks. */
  addWebhookSeries() {
    const prefix = 'controller_runtime_webhook';
    return {
      requests: this.#counter(`${prefix}_requests_total`, 'Calls, by HTTP status.', ['webhook', 'code']),
      latency: this.#histogram(`${prefix}_latency_seconds`, 'Time per call.', ['webhook']),
      inFlight: this.gauge(`${prefix}_requests_in_flight`, 'Calls in progress.', ['webhook']),
      failures: this.#counter(`${prefix}_panics_total`, 'Calls in which the class threw or hung.', ['webhook']),
    };
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  /** Gauges are set when they are read, which keeps them off the hot path. */
  onScrape(collect: () => void): void {
    this.#collectors.push(collect);
  }

  /** Serves the user's metrics after ours. */
  include(users: Registry, log: Logger): void {
    this.#scrapeUsers = () => scrapeUsers(users, this.#registry, log);
  }

  async scrape(): Promise<string> {
    for (const collect of this.#collectors) collect();
    return (await this.#registry.metrics()) + ((await this.#scrapeUsers?.()) ?? '');
  }

  #counter<Label extends string>(name: string, help: string, labelNames: readonly Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  gauge<Label extends string>(name: string, help: string, labelNames: readonly Label[]): Gauge<Label> {
    return new Gauge({ name, help, labelNames, registers: [this.#registry] });
  }

  #histogram<Label extends string>(name: string, help: string, labelNames: readonly Label[]): Histogram<Label> {
    return new Histogram({ name, help, labelNames, buckets: SECONDS, registers: [this.#registry] });
  }
}
