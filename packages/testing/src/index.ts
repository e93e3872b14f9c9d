export type { Explanation } from '../../core/src/internal.js';
export { assertLosslessConversion, type ConversionOptions } from './checks/conversion/check.js';
export { assertSurvivesCrashes, type CrashOptions } from './checks/crashes.js';
export { assertSurvivesMeddling, type MeddlingOptions } from './checks/meddling/check.js';
export { assertQuiet } from './checks/quiet.js';
export { assertRunsUnderRbac, type RbacOptions } from './checks/rbac.js';
export type { Scenario } from './checks/rehearsal.js';
export type { CheckOptions } from './checks/state.js';
export {
  condaInstall,
  type ControlPlane,
  type ControlPlaneAccess,
  type ControlPlaneOptions,
  hostControlPlane,
  sharedControlPlane,
  startControlPlane,
} from './control-plane/index.js';
export { eventually, type EventuallyOptions } from './eventually.js';
export { type Fault, FaultProxy, type RecordedRequest, type RequestFilter } from './faults/fault-proxy.js';
export type { TestKey } from './kit/cluster.js';
export type { OperatorTest } from './kit/operator-test.js';
export type { LogLine } from './kit/recording-logger.js';
export { type TestOptions, withOperator } from './kit/with-operator.js';
export { render, type Rendered, type RenderOptions } from './offline/render.js';
export type { PodFilter, SimulatedPods } from './simulated-node/simulated-pods.js';
