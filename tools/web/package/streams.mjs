// Stream and Adapter, as sparse_matmul.d.mts describes them.

/** @typedef {import('./instance.mjs').Instance} Instance */

// Longer arrays cross into the module in pieces of about this many floats.
const PIECE = 1 << 14;

/** @type {FinalizationRegistry<() => void>} */
const unfreed = new FinalizationRegistry(release => release());

/** @param {unknown} array @param {string} name @param {number} [length] */
function expectFloats(array, name, length) {
  // Unlike instanceof, this also holds for an array from another frame.
  if (/** @type {any} */ (array)?.[Symbol.toStringTag] !== 'Float32Array')
    throw new TypeError(`${name} must be a Float32Array`);
  const actual = /** @type {Float32Array} */ (array).length;
  if (length !== undefined && actual !== length)
    throw new RangeError(`${name} has ${actual} values, but needs ${length}`);
}

/**
 * Apart from any handle, since a closure that held one would keep it alive.
 * @param {Instance} instance @param {string} destroy @param {number} handle
 * @param {number} room
 */
function releaser({c}, destroy, handle, room) {
  return () => {
    c[destroy](handle);
    c.free(room);
  };
}

/** An object in the module, with room there for what it reads and writes. */
class Handle {
  #handle;
  #release;

  /**
   * @param {Instance} instance @param {string} kind @param {number[]} options
   * @param {number} floats
   */
  constructor(instance, kind, options, floats) {
    this.instance = instance;
    this.room = instance.allocate(4 * floats);
    try {
      this.#handle = instance.create(`smm_${kind}_create`, ...options);
    } catch (error) {
      instance.c.free(this.room);
      throw error;
    }
    this.#release =
        releaser(instance, `smm_${kind}_destroy`, this.#handle, this.room);
    unfreed.register(this, this.#release, this);
  }

  get handle() {
    if (this.#handle === 0) throw new Error('it has been freed');
    return this.#handle;
  }

  free() {
    if (this.#handle === 0) return;
    unfreed.unregister(this);
    this.#release();
    this.#handle = 0;
  }

  /**
   * A subarray would be garbage, so a part goes by a loop.
   * @param {Float32Array} from @param {number} first @param {number} count
   */
  write(from, first, count) {
    const floats = this.instance.floats;
    const to = this.room >>> 2;
    if (count === from.length) return floats.set(from, to);
    for (let i = 0; i < count; ++i) floats[to + i] = from[first + i];
  }

  /**
   * @param {number} address @param {Float32Array} to @param {number} first
   * @param {number} count
   */
  read(address, to, first, count) {
    const floats = this.instance.floats;
    const from = address >>> 2;
    for (let i = 0; i < count; ++i) to[first + i] = floats[from + i];
  }
}

export class Stream {
  #own;
  #inputSize;
  #outputSize;
  #stateSize;
  #steps;

  /** @param {Instance} instance @param {number} model */
  constructor(instance, model) {
    this.#inputSize = instance.c.smm_model_input_size(model);
    this.#outputSize = instance.c.smm_model_output_size(model);
    this.#stateSize = instance.c.smm_model_state_size(model);
    const step = this.#inputSize + this.#outputSize;
    this.#steps = Math.max(Math.min(Math.floor(PIECE / step), 1024), 8);
    this.#own = new Handle(
        instance, 'stream', [model, 1],
        Math.max(this.#steps * step, this.#stateSize));
  }

  /** @param {Float32Array} input @param {Float32Array} output */
  step(input, output = new Float32Array(this.#outputSize)) {
    expectFloats(input, 'the input', this.#inputSize);
    expectFloats(output, 'the output', this.#outputSize);
    const {instance} = this.#own;
    instance.check(this.#call(instance.c.smm_stream_step, input, output, 0, 1));
    return output;
  }

  /** @param {Float32Array} inputs @param {Float32Array} [outputs] */
  run(inputs, outputs) {
    expectFloats(inputs, 'the input');
    const steps = this.#inputSize > 0 ? inputs.length / this.#inputSize :
                                        (outputs?.length ?? 0) / this.#outputSize;
    if (!Number.isInteger(steps) || inputs.length !== steps * this.#inputSize) {
      throw new RangeError(`the input has ${inputs.length} values, ` +
                           `but each step takes ${this.#inputSize}`);
    }
    outputs ??= new Float32Array(steps * this.#outputSize);
    expectFloats(outputs, 'the output', steps * this.#outputSize);
    const {instance} = this.#own;
    let status = 0;
    for (let done = 0; done < steps; done += this.#steps) {
      const count = Math.min(steps - done, this.#steps);
      status = this.#call(instance.c.smm_stream_run, inputs, outputs, done, count) ||
          status;
    }
    instance.check(status);
    return outputs;
  }

  /**
   * @param {(...numbers: number[]) => number} call @param {Float32Array} inputs
   * @param {Float32Array} outputs @param {number} first @param {number} steps
   */
  #call(call, inputs, outputs, first, steps) {
    const own = this.#own;
    const handle = own.handle;
    const taken = steps * this.#inputSize;
    const given = steps * this.#outputSize;
    const results = own.room + 4 * taken;
    own.write(inputs, first * this.#inputSize, taken);
    const status = call(handle, own.room, taken, results, given);
    own.read(results, outputs, first * this.#outputSize, given);
    return status;
  }

  reset() {
    this.#own.instance.c.smm_stream_reset(this.#own.handle);
  }

  saveState() {
    const {instance, handle, room} = this.#own;
    const state = new Float32Array(this.#stateSize);
    instance.check(instance.c.smm_stream_save_state(handle, room, state.length));
    this.#own.read(room, state, 0, state.length);
    return state;
  }

  /** @param {Float32Array} state */
  restoreState(state) {
    expectFloats(state, 'the state', this.#stateSize);
    const {instance, handle, room} = this.#own;
    this.#own.write(state, 0, state.length);
    instance.check(
        instance.c.smm_stream_restore_state(handle, room, state.length));
  }

  free() {
    this.#own.free();
  }
}

export class Adapter {
  #own;
  #outputSize;

  /** @param {Instance} instance @param {number} model */
  constructor(instance, model) {
    this.#own = new Handle(instance, 'adapter', [model, 1, 0], PIECE);
    this.#outputSize = instance.c.smm_model_output_size(model);
    this.latency = instance.c.smm_adapter_latency(this.#own.handle);
  }

  /** @param {Float32Array} input @param {Float32Array} [output] */
  process(input, output) {
    expectFloats(input, 'the input');
    if (output !== undefined) expectFloats(output, 'the output', input.length);
    const status = this.tryToProcess(input, output);
    if (status === 2) throw new RangeError('the model gives no audio');
    this.#own.instance.check(status);
  }

  /**
   * Returns an smm_status, since an audio thread should make no Error.
   * @param {Float32Array} input @param {Float32Array} [output]
   */
  tryToProcess(input, output) {
    const own = this.#own;
    const {instance, handle, room} = own;
    let status = 0;
    for (let done = 0; done < input.length; done += PIECE) {
      const count = Math.min(input.length - done, PIECE);
      own.write(input, done, count);
      status =
          instance.c.smm_adapter_process(handle, room, output ? room : 0, count) ||
          status;
      if (output) own.read(room, output, done, count);
    }
    return status;
  }

  lastStep() {
    const {instance, handle} = this.#own;
    const outputs = new Float32Array(this.#outputSize);
    this.#own.read(
        instance.c.smm_adapter_last_step(handle), outputs, 0, outputs.length);
    return outputs;
  }

  reset() {
    this.#own.instance.c.smm_adapter_reset(this.#own.handle);
  }

  free() {
    this.#own.free();
  }
}
