import operator from './operator.js';

await operator.run();
