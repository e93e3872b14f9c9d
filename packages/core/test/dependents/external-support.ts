import { beforeEach, expect } from '@jest/globals';
import { Dependent } from 'kube-tender';
import { eventually } from 'kube-tender/testing';
import { Cloud } from './cloud.js';
import { Widget, widgets } from './support.js';

export const IDS = 'kube-tender/external-ids';
export let cloud;
export let runs;
beforeEach(() => {
  cloud = new Cloud();
  runs = [];
});

export const operatorWith = (Outside, options = {}) =>
  widgets([Dependent(Outside, { name: 'bucket', ...options })], {
    reconcile: ({ metadata }, context) =>
      void runs.push({ name: metadata.name, outcome: context.result(Outside).outcome, value: context.get(Outside) }),
  });
export const hasSizes = (...sizes) => eventually(() => expect(cloud.sizes).toEqual(sizes));
export const idsOf = async (t) => JSON.parse((await t.get(Widget, 'w')).metadata.annotations?.[IDS] ?? '{}').ids;
export const recordsId = ({ write, body }) => write && body.includes(IDS);
export const deleteWidget = async (t) => {
  await t.delete(Widget, 'w');
  await t.gone(Widget, 'w');
};
