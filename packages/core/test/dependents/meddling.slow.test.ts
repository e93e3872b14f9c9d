import { test } from '@jest/globals';
import { assertSurvivesMeddling } from 'kube-tender/testing';
import { everyRole } from './every-role.js';

// MEDDLING_SEEDS=7,8,9 tries others.
const seeds = (process.env.MEDDLING_SEEDS ?? '1,2,3').split(',').map(Number);

test.each(seeds)(
  'every role survives a careless colleague, with seed %i',
  (seed) => {
    const { operator, life, options } = everyRole();
    return assertSurvivesMeddling(operator, life, { ...options, seed, steps: 12 });
  },
  180_000,
);
