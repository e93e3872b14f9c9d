/** A serving certificate and its private key, as PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** Gives the webhook server its certificate, and each later one. */
export interface CertificateSource {
  /** Resolves after the first attempt. It goes on until `stop`. */
  start(): Promise<void>;
  stop(): Promise<void>;
  /** Why the API server cannot call this replica. */
  readonly problem: string | undefined;
}
