// Takes away the random numbers that Node keeps in stock, as forks of the sandbox would share them.
// OpenSSL needs nothing here, as the sandbox has it draw from Linux each time.
'use strict';
const crypto = require('crypto');

// No fork is made in less, and a fork's clock is set before any of its programs goes on.
const STOCK_LIFE_MS = 5;
const stock = new Uint32Array(256);
const { now } = Date;
const { randomFillSync, randomInt, randomUUID } = crypto;
let left = 0;
let filledAt = 0;

// V8's own generator cannot be reseeded.
Math.random = function random() {
  const time = now();
  if (left === 0 || Math.abs(time - filledAt) >= STOCK_LIFE_MS) {
    left = randomFillSync(stock).length;
    filledAt = time;
  }
  left -= 2;
  return ((stock[left] >>> 5) * 2 ** 26 + (stock[left + 1] >>> 6)) / 2 ** 53;
};

crypto.randomUUID = (options) => {
  if (options !== undefined) randomUUID(options);  // It checks them.
  return randomUUID({ disableEntropyCache: true });
};
Object.getPrototypeOf(crypto.webcrypto).randomUUID = () => crypto.randomUUID();

crypto.randomInt = (...given) => {
  const callback = typeof given.at(-1) === 'function' ? given.pop() : undefined;
  randomInt(...given);  // It checks them.
  const [least, bound] = given[1] === undefined ? [0, given[0]] : given;
  const range = bound - least;
  let drawn;
  do drawn = randomFillSync(Buffer.alloc(6)).readUIntBE(0, 6);
  while (drawn >= 2 ** 48 - (2 ** 48 % range));
  const value = least + (drawn % range);
  return callback ? process.nextTick(callback, undefined, value) : value;
};
