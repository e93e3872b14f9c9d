export type { ControlPlaneAccess, ControlPlaneAddress, KubeconfigOptions } from './access.js';
export type { Certificate } from './certificates.js';
export { condaInstall } from './conda.js';
export { hostControlPlane, sharedControlPlane } from './shared.js';
export { startControlPlane, type ControlPlane, type ControlPlaneOptions } from './start.js';
