/** @jest-config-loader esbuild-register */
import type { Config } from 'jest';
import { availableParallelism } from 'node:os';

const swc = {
  jsc: {
    target: 'es2022',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true },
  },
};

// `npm test` leaves the slow tests to `npm run test:slow`. `npm run jest` can run any.
const script = process.env.npm_lifecycle_event;

const config: Config = {
  roots: ['<rootDir>/packages', '<rootDir>/samples'],
  testMatch: [script === 'test:slow' ? '**/*.slow.test.ts' : '**/*.test.ts'],
  testPathIgnorePatterns: ['/node_modules/', ...(script === 'test' ? ['\\.slow\\.test\\.ts$'] : [])],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', swc] },
  moduleNameMapper: {
    '^kube-tender$': '<rootDir>/packages/core/src/index.ts',
    '^kube-tender/kinds$': '<rootDir>/packages/core/src/kinds.ts',
    '^kube-tender/bundles$': '<rootDir>/packages/core/src/bundles.ts',
    '^kube-tender/schemas$': '<rootDir>/packages/core/src/schemas.ts',
    '^kube-tender/testing$': '<rootDir>/packages/testing/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  globalSetup: '<rootDir>/packages/tooling/src/jest-setup.js',
  testTimeout: 60_000,
  // Most tests wait for the API server, so even two cores gain from two workers.
  maxWorkers: Math.min(Math.max(availableParallelism() - 1, 2), 6),
};

export default config;
