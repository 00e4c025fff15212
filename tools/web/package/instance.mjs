// The C API of one instance of the WebAssembly module. It uses only what an
// AudioWorklet has.

const OK = 0;
const OUT_OF_RESOURCES = 5;
const MESSAGE_BYTES = 1024;
const NO_SUCH_CALL = 52;  // WASI's ENOSYS.

export class Instance {
  /** @param {Instance} self @return {WebAssembly.Imports} */
  static #imports(self) {
    /** @type {Record<string, Function>} */
    const calls = {
      emscripten_notify_memory_growth: () => self.#look(),
      /** @param {number} count @param {number} bytes */
      environ_sizes_get: (count, bytes) => {
        self.words[count >>> 2] = self.words[bytes >>> 2] = 0;
        return 0;
      },
      environ_get: () => 0,
    };
    // Nothing that the package calls uses a file or a clock.
    const any = new Proxy(calls, {
      get: (_, name) => calls[String(name)] ?? (() => NO_SUCH_CALL),
    });
    return {env: any, wasi_snapshot_preview1: any};
  }

  /** @param {WebAssembly.Module} module */
  static async start(module) {
    const self = new Instance();
    return self.#take(
        await WebAssembly.instantiate(module, Instance.#imports(self)));
  }

  /**
   * A page's main thread may not.
   * @param {WebAssembly.Module} module
   */
  static startNow(module) {
    const self = new Instance();
    return self.#take(new WebAssembly.Instance(module, Instance.#imports(self)));
  }

  /** @type {Record<string, (...numbers: number[]) => number>} */
  c = {};
  /** Views of all the memory, which are replaced when it grows. */
  bytes = new Uint8Array();
  words = new Uint32Array();
  floats = new Float32Array();
  /** Where a call may leave a handle, a small struct or a message. */
  scratch = 0;

  /** @type {WebAssembly.Memory|undefined} */
  #memory;

  /** @param {WebAssembly.Instance} instance */
  #take({exports}) {
    this.c = /** @type {any} */ (exports);
    this.#memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.#look();
    this.c._initialize();
    this.scratch = this.allocate(8 + MESSAGE_BYTES);
    return this;
  }

  #look() {
    const {buffer} = /** @type {WebAssembly.Memory} */ (this.#memory);
    this.bytes = new Uint8Array(buffer);
    this.words = new Uint32Array(buffer);
    this.floats = new Float32Array(buffer);
  }

  /** @param {number} bytes */
  allocate(bytes) {
    const address = bytes < 2 ** 31 ? this.c.malloc(Math.max(bytes, 1)) : 0;
    if (address === 0) throw new RangeError('out of memory');
    return address;
  }

  /** @param {number} address Of a C string. */
  text(address) {
    const bytes = this.bytes.subarray(address, this.bytes.indexOf(0, address));
    return typeof TextDecoder === 'undefined' ? String.fromCharCode(...bytes) :
                                                new TextDecoder().decode(bytes);
  }

  /**
   * Calls a function that makes a handle.
   * @param {string} name @param {number[]} first Its other arguments.
   */
  create(name, ...first) {
    const message = this.scratch + 8;
    const status = this.c[name](...first, this.scratch, message, MESSAGE_BYTES);
    if (status !== OK)
      throw new (status === OUT_OF_RESOURCES ? RangeError : Error)(this.text(message));
    return this.words[this.scratch >>> 2];
  }

  /** @param {Uint8Array} file */
  loadModel(file) {
    const copy = this.allocate(file.length);
    try {
      this.bytes.set(file, copy);
      return this.create('smm_model_load_from_memory', copy, file.length);
    } finally {
      this.c.free(copy);
    }
  }

  /** @param {number} status */
  check(status) {
    if (status !== OK)
      throw new Error(this.text(this.c.smm_status_message(status)));
  }
}
