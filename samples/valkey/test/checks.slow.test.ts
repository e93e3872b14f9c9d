import { jest, test } from '@jest/globals';
import { assertQuiet, assertRunsUnderRbac, assertSurvivesCrashes, assertSurvivesMeddling } from 'kube-tender/testing';
import operator from '../src/operator.js';
import { life, lifeWithFailure } from './life.js';

jest.setTimeout(600_000);

const options = { pods: true, random: ['Secret data.password'] };

test('it is quiet', () => assertQuiet(operator, life, options));

test('it survives a crash at every write', () => assertSurvivesCrashes(operator, life, { ...options, concurrency: 4 }));

test('it runs under its generated role', () => assertRunsUnderRbac(operator, lifeWithFailure, { pods: true }));

test('it survives meddling', () => assertSurvivesMeddling(operator, life, options));
