import { test } from '@jest/globals';
import { assertRunsUnderRbac } from 'kube-tender/testing';
import { fileURLToPath } from 'node:url';
import operator from '../src/operator.js';
import { lifeWithFailure } from './life.js';

const production = { cwd: fileURLToPath(new URL('..', import.meta.url)), env: { OPERATOR_PROFILE: 'prod' } };
const options = { ...production, minimal: true };

test('it needs every rule of its role', () => assertRunsUnderRbac(operator, lifeWithFailure, options), 300_000);
