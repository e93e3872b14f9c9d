export * from './resource/built-in.js';
