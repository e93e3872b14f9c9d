import { test } from '@jest/globals';
import { assertRunsUnderRbac } from 'kube-tender/testing';
import { fileURLToPath } from 'node:url';
import operator from '../src/operator.js';
import { life } from './life.js';

const production = { cwd: fileURLToPath(new URL('..', import.meta.url)), env: { OPERATOR_PROFILE: 'prod' } };

test('it runs under its generated role', () => assertRunsUnderRbac(operator, life, production), 120_000);
