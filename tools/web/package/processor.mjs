// The half of a ModelNode that runs on the audio thread.

import {Instance} from './instance.mjs';
import {Adapter} from './streams.mjs';

// TypeScript does not know an AudioWorklet's scope.
const scope = /** @type {any} */ (globalThis);

const QUANTUM = 128;
const WARM_UP_MS = 50;
const REPORT_SECONDS = 0.5;

class ModelProcessor extends scope.AudioWorkletProcessor {
  /** @type {Adapter[]} */
  #adapters = [];
  #silence = new Float32Array(QUANTUM);
  #hop = 1;
  #givesAudio = true;
  #intoHop = 0;
  #busyMs = 0;
  #samples = 0;

  /** @param {{processorOptions: any}} options */
  constructor({processorOptions: {wasm, file, channels, hop, givesAudio}}) {
    super();
    this.#hop = hop;
    this.#givesAudio = givesAudio;
    this.port.onmessage = (/** @type {MessageEvent} */ {data}) => {
      if (data === 'free') this.#adapters = [];
      this.#reset();
    };
    try {
      const instance = Instance.startNow(new WebAssembly.Module(wasm));
      const model = instance.loadModel(file);
      this.#adapters =
          Array.from({length: channels}, () => new Adapter(instance, model));
      this.#warmUp();
      this.port.postMessage({latency: this.#adapters[0].latency});
    } catch (error) {
      this.port.postMessage({error: /** @type {Error} */ (error).message});
    }
  }

  // An engine compiles code when it first runs, and optimises it only later.
  #warmUp() {
    const output = this.#givesAudio ? new Float32Array(QUANTUM) : undefined;
    const end = Date.now() + WARM_UP_MS;
    for (let n = 0; n < 200 * this.#hop && Date.now() < end; n += QUANTUM)
      this.#adapters[0].tryToProcess(this.#silence, output);
    this.#reset();
  }

  #reset() {
    for (const adapter of this.#adapters) adapter.reset();
    this.#intoHop = 0;
  }

  /** @param {Float32Array[][]} inputs @param {Float32Array[][]} outputs */
  process(inputs, outputs) {
    const start = Date.now();
    const count = outputs[0][0].length;
    if (this.#silence.length !== count) this.#silence = new Float32Array(count);
    const stepped = this.#intoHop + count >= this.#hop;
    this.#intoHop = (this.#intoHop + count) % this.#hop;
    let finite = true;
    for (let channel = 0; channel < this.#adapters.length; ++channel) {
      const adapter = this.#adapters[channel];
      const input = inputs[0][channel] ?? this.#silence;
      const output = outputs[0][channel];
      if (adapter.tryToProcess(input, this.#givesAudio ? output : undefined)) {
        output.fill(0);
        finite = false;
      } else if (!this.#givesAudio) {
        output.set(input);
        if (stepped) this.port.postMessage({channel, outputs: adapter.lastStep()});
      }
    }
    if (!finite) this.#reset();
    this.#measure(Date.now() - start, count);
    return this.#adapters.length > 0;
  }

  /**
   * The only clock here counts whole milliseconds, which is right on average.
   * @param {number} ms @param {number} count
   */
  #measure(ms, count) {
    this.#busyMs += ms;
    this.#samples += count;
    const seconds = this.#samples / scope.sampleRate;
    if (seconds < REPORT_SECONDS) return;
    this.port.postMessage({load: this.#busyMs / 1000 / seconds});
    this.#busyMs = this.#samples = 0;
  }
}

scope.registerProcessor('sparse-matmul', ModelProcessor);
