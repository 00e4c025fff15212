/// <reference lib="dom" />

/** Opens the contents of a .smm file. It rejects with the cause if it cannot. */
export function load(bytes: ArrayBuffer|ArrayBufferView): Promise<Model>;

/** One named input or output, and where it lies in a step's array. */
export interface Port {
  readonly name: string;
  readonly size: number;
  readonly offset: number;
}

/** Immutable weights. It and its streams are collected as any object is. */
export interface Model {
  /** The floats in one step's input, in its output, and in a saved state. */
  readonly inputSize: number;
  readonly outputSize: number;
  readonly stateSize: number;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** In Hz, or 0 if the model does not say. */
  readonly sampleRate: number;
  /** The steps that pass before the outputs hold the first frame. */
  readonly latency: number;
  readonly metadata: ReadonlyMap<string, string|number>;

  stream(): Stream;
  /** For a model whose one input is a hop of samples. */
  adapter(): Adapter;
  /** Rejects if the model has a sample rate, and it is not the context's. */
  node(context: BaseAudioContext, options?: NodeOptions): Promise<ModelNode>;
}

/**
 * One run of a model, with its state. A wrong length throws a RangeError. NaN or
 * infinity throws an Error, after which the stream needs a reset. Here and in
 * `load`, a lack of memory is a RangeError.
 */
export interface Stream {
  /** Returns `output`, or a new array. Given `output`, it allocates nothing. */
  step(input: Float32Array, output?: Float32Array): Float32Array;
  /** Runs as many steps as `inputs` holds, with the results of `step`. */
  run(inputs: Float32Array, outputs?: Float32Array): Float32Array;
  reset(): void;
  saveState(): Float32Array;
  restoreState(state: Float32Array): void;
  /** Gives back its memory now. Any later call throws. */
  free(): void;
}

/** A stream that takes blocks of any size. */
export interface Adapter {
  /** The samples by which the output trails the input. */
  readonly latency: number;
  /** `output` is as long as `input`. Leave it out if the model gives no audio. */
  process(input: Float32Array, output?: Float32Array): void;
  /** All the outputs of the latest step, such as a detector's verdict. */
  lastStep(): Float32Array;
  reset(): void;
  free(): void;
}

export interface NodeOptions {
  /** Each is a stream of its own. The input is mixed to so many: 1 by default. */
  channels?: number;
}

/**
 * Runs a model on the audio thread. If the model gives no audio, the node passes
 * its input on. A block that is not finite becomes silence, and resets the model.
 */
export interface ModelNode extends AudioWorkletNode {
  /** In seconds, by which the output trails the input. */
  readonly latency: number;
  /** The share of recent time that the model took, from 0 to 1. */
  readonly load: number;
  /** If the model gives no audio: a channel's latest outputs, as they change. */
  onstep: ((outputs: Float32Array, channel: number) => void)|null;
  reset(): void;
  /** Stops it for good, so that it can be collected. */
  free(): void;
}
