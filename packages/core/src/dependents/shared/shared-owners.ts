import { isWrittenBy } from '../../apply/deletion.js';
import { hasMalformedOwners, type Owner, OWNERS_ANNOTATION, ownersOf } from '../../apply/marks.js';
import { holdsAnnotation } from '../../apply/ownership.js';
import type { ControllerSpec } from '../../spec/specs.js';
import type { WiredDependent } from '../../spec/wired.js';
import { type KubernetesObject, keyOf } from '../../resource/object.js';
import { isOfType } from '../../resource/resource-type.js';
import { type Contribution, type Contributions, type Member, ownerId } from './contributions.js';
import { type Candidate, OwnerReader, type Reading } from './owner-reader.js';
import type { ControllerHandle } from '../controller-handle.js';
import { isPausedFor } from '../pause.js';

/** A shared object as last seen, if it exists. */
export type Live = KubernetesObject | undefined;
/** The owners that an object lists, by id. */
export type Listed = ReadonlyMap<string, Owner>;

/** What an object's owners have said about it. */
export interface Answers {
  /** In the order of their ids. */
  readonly contributors: readonly Contribution[];
  /** An owner is being deleted, and its dependents are to stay. */
  readonly hasOrphaningOwner: boolean;
  readonly hasSwitchedOffOwner: boolean;
}

/** Works out who has a part in each of a shared dependent's objects, across the controllers that declare it. */
export class SharedOwners {
  /** Running controllers come first, so that they answer for a kind that a switched-off one has too. */
  readonly #members: Member[];
  readonly #reader: OwnerReader;

  constructor(
    wired: WiredDependent,
    private readonly controller: ControllerHandle,
    private readonly contributions: Contributions,
    switchedOff: readonly ControllerSpec[],
  ) {
    this.#members = switchedOff.flatMap((off) => switchedOffMember(off, wired, controller.spec) ?? []);
    this.#reader = new OwnerReader(controller.cluster, contributions);
  }

  join(member: Member): void {
    this.#members.splice(this.#members.filter(({ controller }) => controller).length, 0, member);
  }

  /** Resolves when each controller's primaries have been listed, or that has failed once. */
  async loaded(): Promise<void> {
    for (const { controller } of this.#members)
      if (controller?.primaries.isLoading()) await controller.primaries.settled();
  }

  /** A logical timestamp to pass to `ask`. */
  now(): number {
    return this.#reader.now();
  }

  /** The owner has left the cache. */
  forget(id: string): void {
    this.contributions.forget(id);
    this.#reader.forget(id);
  }

  /** No object is being synced, so no reading made so far can serve again. */
  forgetReadings(): void {
    this.#reader.forgetAll();
  }

  /** The object's owners of the kinds that contribute. */
  listedOn(object: KubernetesObject | undefined): Listed {
    const owners = new Map<string, Owner>();
    if (!object) return owners;
    for (const { resource } of this.#members) {
      for (const owner of ownersOf(object, resource)) owners.set(ownerId(resource, keyOf(owner)), owner);
    }
    return owners;
  }

  /** Whether we wrote this very object, and nobody has edited its annotation of owners since. */
  isListOurs(object: KubernetesObject): boolean {
    const operator = this.controller.operator.name;
    if (!isWrittenBy(operator, object)) return false;
    if (object.metadata.annotations?.[OWNERS_ANNOTATION] === undefined) return true;
    return holdsAnnotation(operator, object, OWNERS_ANNOTATION) && !hasMalformedOwners(object);
  }

  /** Whether it lists owners, and each is paused or has its controller switched off. */
  areAllPaused(object: KubernetesObject): boolean {
    const isAtRest = (owner: Owner): boolean => {
      const running = this.#members.flatMap(({ resource, controller }) =>
        controller && isOfType(resource, owner) ? controller : [],
      );
      const isPaused = ({ spec, primaries }: (typeof running)[number]): boolean => {
        const primary = primaries.get(keyOf(owner));
        return primary !== undefined && isPausedFor(spec, primary);
      };
      return running.length === 0 || running.some(isPaused);
    };
    const owners = [...this.listedOn(object).values()];
    return owners.length > 0 && owners.every(isAtRest);
  }

  /** Asks all who may have a part in the object, after the moment. Throws if the part of a listed owner is unknown. */
  async ask(key: string, subject: string, live: Live, listed: Listed, moment: number): Promise<Answers> {
    const candidates = this.#candidates(key, listed);
    const readings = await this.#reader.readAfter(moment, candidates);
    const contributors: Contribution[] = [];
    let [hasOrphaningOwner, hasSwitchedOffOwner] = [false, false];
    for (const [index, { id, member, owner }] of candidates.entries()) {
      const reading = readings[index] as Reading;
      const leftAsItIs = `${subject} is left as it is, since the part of ${member.resource.kind} ${keyOf(owner)} is unknown`;
      if (reading.state === 'unreadable' && !this.#isAddedByHand(id, live))
        throw new Error(`${leftAsItIs}: ${reading.error.message}`, { cause: reading.error });
      if (reading.state !== 'present') continue;
      const contribution = this.#newest(reading.contribution);
      const { parts, error } = contribution;
      const isListed = listed.get(id)?.uid === contribution.owner.uid;
      hasOrphaningOwner ||= isListed && reading.isOrphaning;
      hasSwitchedOffOwner ||= isListed && !member.controller;
      // Its error is not quoted: it may be another tenant's.
      if (error && isListed && !parts && !this.#isAddedByHand(id, live)) {
        const why = member.controller
          ? 'that owner fails. See its status, and mend'
          : 'its controller is off. Switch that on,';
        throw new Error(`${leftAsItIs} while ${why} or delete it.`);
      }
      // An owner whose `contribute` fails keeps the part that it has, and gains none.
      if (parts?.has(key) && (isListed || !error)) contributors.push(contribution);
    }
    return { contributors, hasOrphaningOwner, hasSwitchedOffOwner };
  }

  #candidates(key: string, listed: Listed): Candidate[] {
    return [...new Set([...listed.keys(), ...this.contributions.contributorsTo(key)])].sort().flatMap((id) => {
      const known = this.contributions.get(id);
      const owner = known?.owner ?? (listed.get(id) as Owner);
      const member = known?.member ?? this.#members.find(({ resource }) => isOfType(resource, owner));
      return member ? { id, member, owner } : [];
    });
  }

  /** A reading may serve a long queue of writes. An answer that was asked for later is at least as good. */
  #newest(read: Contribution): Contribution {
    const known = this.contributions.get(read.id);
    return known?.owner.uid === read.owner.uid && known.askedAt > read.askedAt ? known : read;
  }

  /** Whether an owner that we do not watch is listed only because someone edited the list. It then blocks no write. */
  #isAddedByHand(id: string, live: Live): boolean {
    if (!live || this.contributions.get(id)) return false;
    return isWrittenBy(this.controller.operator.name, live) && !this.isListOurs(live);
  }
}

/** A switched-off controller builds no instance. A running one's gives the same parts, unless settings set them apart. */
function switchedOffMember(
  { resource, dependents }: ControllerSpec,
  { spec, instance }: WiredDependent,
  running: ControllerSpec,
): Member | undefined {
  const declared = dependents.find(({ role, name }) => role === 'shared' && name === spec.name);
  if (!declared) return undefined;
  const isAlike = declared.class === spec.class && spec.settings.size + running.settings.size === 0;
  return { resource, instance: isAlike ? (instance as Member['instance']) : undefined, controller: undefined };
}
