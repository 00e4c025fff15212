// Gives a test program in Node the variables of its process.
Module.preRun = [() => Object.assign(ENV, process.env)];
