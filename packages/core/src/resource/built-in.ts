// Every stable kind that the API server stores. Each name is both a value, which describes the kind, and a type.
export * from './built-in/control-plane.js';
export * from './built-in/core.js';
export * from './built-in/infrastructure.js';
export * from './built-in/workloads.js';
