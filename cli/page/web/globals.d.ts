/* Browsers have this, but TypeScript declares it only from version 5.1. */
declare const DecompressionStream: new (format: string) => TransformStream<Uint8Array, Uint8Array>;
