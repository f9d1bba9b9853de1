/* The index of a PTX file: its functions, variables and source files. A function's body is read
 * only when a kernel that uses it is launched. */
#pragma once

#include "base/pool.h"
#include "emulator/ptx/declaration.h"

typedef struct {
    Token name;
    Lexer header; /* just after .entry or .func */
    bool is_kernel;
} Function;

typedef struct {
    Declaration declaration;
    uint64_t address; /* 0 until it is first used */
} Variable;

typedef struct {
    int64_t number;
    Token path; /* with its quotes */
} SourceFile;

typedef struct {
    const char *text;
    Function *functions; /* those that have a body */
    Variable *variables;
    SourceFile *files;
    int64_t function_count, variable_count, file_count;
    int64_t function_capacity, variable_capacity, file_capacity;
} Module;

/* What it does not understand it passes over, and a kernel that needs that is refused later. False
 * if memory runs out. */
bool module_read(Module *module, const char *text, Pool *pool);

/* Each is NULL if there is none. */
const Function *module_function(const Module *module, Token name);
Variable *module_variable(const Module *module, Token name);
const SourceFile *module_file(const Module *module, int64_t number);
