import { ExternalDependent } from 'kube-tender';
import { randomUUID } from 'node:crypto';

/** An outside system that makes up its ids, and a dependent that finds its ticket as `find` says. */
export function ticketSystem(find = (ticket, call) => ticket.key === call.key) {
  const tickets = new Map();
  class Ticket extends ExternalDependent {
    desired = (note) => ({ text: note.spec.text });
    fetch = (call) => [...tickets.values()].find((ticket) => find(ticket, call));
    idOf = ({ id }) => id;
    apply(desired, actual, { key, primary }) {
      const ticket = { id: randomUUID(), ...actual, ...desired, key, namespace: primary.metadata.namespace };
      return tickets.set(ticket.id, ticket).get(ticket.id);
    }
    delete({ id }) {
      tickets.delete(id);
    }
  }
  const outside = (t) => ({ tickets: [...tickets.values()].filter(({ namespace }) => namespace === t.namespace) });
  return { Ticket, outside };
}
