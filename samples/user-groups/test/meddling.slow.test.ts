import { test } from '@jest/globals';
import { assertSurvivesMeddling } from 'kube-tender/testing';
import operator from '../src/operator.js';
import { life } from './life.js';

test('it survives meddling', () => assertSurvivesMeddling(operator, life));
