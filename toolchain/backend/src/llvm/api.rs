//! The parts of llvm-c that the back end calls, with the C names on the right.

use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr::NonNull,
    sync::OnceLock,
};

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(NonNull<c_void>);
    )*};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident = $value:literal),* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(c_uint);

        impl $name {
            $(pub const $variant: Self = Self($value);)*
        }
    )*};
}

/// Calls a C function, which is looked up on first use.
macro_rules! call {
    ($symbol:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?) => {{
        static FUNCTION: OnceLock<unsafe extern "C" fn($($kind),*) $(-> $result)?> = OnceLock::new();
        let function = FUNCTION.get_or_init(|| super::symbol(stringify!($symbol)));
        // SAFETY: the types are llvm-c's, and callers keep the rules at the top of the `llvm` module.
        unsafe { function($($argument),*) }
    }};
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? = $symbol:ident;)*) => {$(
        pub fn $name($($argument: $kind),*) $(-> $result)? {
            call!($symbol($($argument: $kind),*) $(-> $result)?)
        }
    )*};
}

macro_rules! methods {
    ($owner:ident: $($name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? = $symbol:ident;)*) => {
        impl $owner {$(
            #[allow(clippy::too_many_arguments, reason = "llvm-c decides them")]
            pub fn $name(self, $($argument: $kind),*) $(-> $result)? {
                let this = self;
                call!($symbol(this: $owner $(, $argument: $kind)*) $(-> $result)?)
            }
        )*}
    };
}

handles!(Attribute Backend Block Buffer Builder Context Diagnostic Failure Layout Machine Metadata Module);
handles!(PassOptions Type Use Value);

enums! {
    Flag { NO = 0, YES = 1 }
    Linkage { EXTERNAL = 0, AVAILABLE_EXTERNALLY = 1, INTERNAL = 8, PRIVATE = 9 }
    Opcode {
        FADD = 9, FSUB = 11, FMUL = 13, FDIV = 16, FREM = 19, SHL = 20, LSHR = 21, ASHR = 22, AND = 23, ALLOCA = 26,
        TRUNC = 30, ZEXT = 31, SEXT = 32, FP_TO_UI = 33, FP_TO_SI = 34, UI_TO_FP = 35, SI_TO_FP = 36, FP_TRUNC = 37,
        FP_EXT = 38, BIT_CAST = 41, ICMP = 42, FCMP = 43, PHI = 44, CALL = 45, SELECT = 46, FENCE = 55,
        COMPARE_EXCHANGE = 56, ATOMIC_RMW = 57, FNEG = 66, FREEZE = 68
    }
    Ordering { RELAXED = 2, ACQUIRE = 4, RELEASE = 5, ACQ_REL = 6, SEQ_CST = 7 }
    Predicate { GREATER = 2 }
    TypeKind { FLOAT = 2, DOUBLE = 3, INTEGER = 8 }
}

impl Predicate {
    pub fn holds_for_nan(self) -> bool {
        self.0 & 8 != 0
    }
}

impl From<Flag> for bool {
    fn from(flag: Flag) -> bool {
        flag != Flag::NO
    }
}

/// A C string that the callee only reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl From<&CStr> for Text {
    fn from(text: &CStr) -> Self {
        Self(text.as_ptr())
    }
}

type Message<'a> = &'a mut *const c_char;

functions! {
    initialize_target_info() = LLVMInitializeNVPTXTargetInfo;
    initialize_target() = LLVMInitializeNVPTXTarget;
    initialize_machine_code() = LLVMInitializeNVPTXTargetMC;
    initialize_printer() = LLVMInitializeNVPTXAsmPrinter;
    on_fatal_error(handler: extern "C" fn(*const c_char)) = LLVMInstallFatalErrorHandler;
    parse_command_line(count: c_int, words: *const *const c_char, about: *const c_char) = LLVMParseCommandLineOptions;
    new_context() -> Context = LLVMContextCreate;
    new_module(name: Text, context: Context) -> Module = LLVMModuleCreateWithNameInContext;
    borrow_buffer(start: *const u8, len: usize, name: Text, nul: Flag) -> Buffer = LLVMCreateMemoryBufferWithMemoryRange;
    copy_buffer(start: *const u8, len: usize, name: Text) -> Buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy;
    attribute_kind(name: *const u8, len: usize) -> c_uint = LLVMGetEnumAttributeKindForName;
    find_backend(triple: Text, found: &mut Option<Backend>, error: Message) -> Flag = LLVMGetTargetFromTriple;
    new_pass_options() -> PassOptions = LLVMCreatePassBuilderOptions;
}

methods! { Context:
    dispose() = LLVMContextDispose;
    discard_local_names(discard: Flag) = LLVMContextSetDiscardValueNames;
    on_diagnostic(handler: extern "C" fn(Diagnostic, *mut c_void), data: *mut c_void) = LLVMContextSetDiagnosticHandler;
    read_bitcode(buffer: Buffer, module: &mut Option<Module>) -> Flag = LLVMParseBitcodeInContext2;
    read_bitcode_lazily(buffer: Buffer, module: &mut Option<Module>) -> Flag = LLVMGetBitcodeModuleInContext2;
    read_text(buffer: Buffer, module: &mut Option<Module>, error: Message) -> Flag = LLVMParseIRInContext;
    integer(bits: c_uint) -> Type = LLVMIntTypeInContext;
    string(text: *const u8, len: usize, omit_nul: Flag) -> Value = LLVMConstStringInContext2;
    new_builder() -> Builder = LLVMCreateBuilderInContext;
    enum_attribute(kind: c_uint, value: u64) -> Attribute = LLVMCreateEnumAttribute;
    type_attribute(kind: c_uint, value: Type) -> Attribute = LLVMCreateTypeAttribute;
    string_attribute(key: *const u8, key_len: c_uint, value: *const u8, len: c_uint) -> Attribute = LLVMCreateStringAttribute;
    metadata_kind(name: *const u8, len: c_uint) -> c_uint = LLVMGetMDKindIDInContext;
    metadata_string(text: *const u8, len: usize) -> Metadata = LLVMMDStringInContext2;
    metadata_node(items: *const Metadata, len: usize) -> Metadata = LLVMMDNodeInContext2;
    temporary_node(items: *const Metadata, len: usize) -> Metadata = LLVMTemporaryMDNode;
    metadata_as_value(metadata: Metadata) -> Value = LLVMMetadataAsValue;
}

methods! { Module:
    context() -> Context = LLVMGetModuleContext;
    set_triple(triple: Text) = LLVMSetTarget;
    data_layout() -> Text = LLVMGetDataLayoutStr;
    set_data_layout(layout: Text) = LLVMSetDataLayout;
    layout() -> Layout = LLVMGetModuleDataLayout;
    set_layout(layout: Layout) = LLVMSetModuleDataLayout;
    absorb(other: Module) -> Flag = LLVMLinkModules2;
    write_bitcode() -> Buffer = LLVMWriteBitcodeToMemoryBuffer;
    check(on_failure: c_uint, error: Message) -> Flag = LLVMVerifyModule;
    strip_debug_info() -> Flag = LLVMStripModuleDebugInfo;
    first_function() -> Option<Value> = LLVMGetFirstFunction;
    first_variable() -> Option<Value> = LLVMGetFirstGlobal;
    function(name: Text) -> Option<Value> = LLVMGetNamedFunction;
    add_variable(kind: Type, name: Text, address_space: c_uint) -> Value = LLVMAddGlobalInAddressSpace;
    run(passes: Text, machine: Option<Machine>, options: PassOptions) -> Option<Failure> = LLVMRunPasses;
}

methods! { Value:
    kind() -> Type = LLVMTypeOf;
    raw_name(len: &mut usize) -> *const c_char = LLVMGetValueName2;
    set_raw_name(name: *const u8, len: usize) = LLVMSetValueName2;
    first_use() -> Option<Use> = LLVMGetFirstUse;
    replace_uses(with: Value) = LLVMReplaceAllUsesWith;
    operand(place: c_uint) -> Value = LLVMGetOperand;
    count_operands() -> c_int = LLVMGetNumOperands;
    set_operand(place: c_uint, value: Value) = LLVMSetOperand;
    as_constant() -> Option<Value> = LLVMIsAConstant;
    as_metadata() -> Metadata = LLVMValueAsMetadata;
    as_function() -> Option<Value> = LLVMIsAFunction;
    as_global() -> Option<Value> = LLVMIsAGlobalValue;
    as_instruction() -> Option<Value> = LLVMIsAInstruction;
    as_integer() -> Option<Value> = LLVMIsAConstantInt;
    as_real() -> Option<Value> = LLVMIsAConstantFP;
    as_assembly() -> Option<Value> = LLVMIsAInlineAsm;
    as_memcpy() -> Option<Value> = LLVMIsAMemCpyInst;
    as_data() -> Option<Value> = LLVMIsAConstantDataArray;
    holds_bytes() -> Flag = LLVMIsConstantString;
    raw_string(len: &mut usize) -> *const c_char = LLVMGetAsString;
    integer_value() -> u64 = LLVMConstIntGetZExtValue;
    real_value(is_rounded: &mut Flag) -> f64 = LLVMConstRealGetDouble;
    cast_address_space(to: Type) -> Value = LLVMConstAddrSpaceCast;
    raw_assembly(len: &mut usize) -> *const c_char = LLVMGetInlineAsmAsmString;
    has_side_effects() -> Flag = LLVMGetInlineAsmHasSideEffects;

    // Functions and statics.
    next_function() -> Option<Value> = LLVMGetNextFunction;
    next_variable() -> Option<Value> = LLVMGetNextGlobal;
    is_declaration() -> Flag = LLVMIsDeclaration;
    linkage() -> Linkage = LLVMGetLinkage;
    set_linkage(linkage: Linkage) = LLVMSetLinkage;
    set_constant(flag: Flag) = LLVMSetGlobalConstant;
    raw_section() -> *const c_char = LLVMGetSection;
    value_type() -> Type = LLVMGlobalGetValueType;
    alignment() -> c_uint = LLVMGetAlignment;
    set_alignment(bytes: c_uint) = LLVMSetAlignment;
    is_constant() -> Flag = LLVMIsGlobalConstant;
    initializer() -> Value = LLVMGetInitializer;
    set_initializer(value: Value) = LLVMSetInitializer;
    set_externally_initialized(flag: Flag) = LLVMSetExternallyInitialized;
    delete_variable() = LLVMDeleteGlobal;
    calling_convention() -> c_uint = LLVMGetFunctionCallConv;
    subprogram() -> Option<Metadata> = LLVMGetSubprogram;
    parameter_count() -> c_uint = LLVMCountParams;
    parameter(place: c_uint) -> Value = LLVMGetParam;
    first_block() -> Option<Block> = LLVMGetFirstBasicBlock;
    attribute(place: c_uint, kind: c_uint) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex;
    add_attribute(place: c_uint, attribute: Attribute) = LLVMAddAttributeAtIndex;
    remove_enum_attribute(place: c_uint, kind: c_uint) = LLVMRemoveEnumAttributeAtIndex;
    remove_string_attribute(place: c_uint, key: *const u8, len: c_uint) = LLVMRemoveStringAttributeAtIndex;

    // Instructions.
    opcode() -> Opcode = LLVMGetInstructionOpcode;
    block() -> Block = LLVMGetInstructionParent;
    next_instruction() -> Option<Value> = LLVMGetNextInstruction;
    erase() = LLVMInstructionEraseFromParent;
    set_metadata(kind: c_uint, node: Value) = LLVMSetMetadata;
    location() -> Option<Metadata> = LLVMInstructionGetDebugLoc;
    set_location(location: Metadata) = LLVMInstructionSetDebugLoc;
    fast_math() -> c_uint = LLVMGetFastMathFlags;
    set_fast_math(flags: c_uint) = LLVMSetFastMathFlags;
    float_predicate() -> Predicate = LLVMGetFCmpPredicate;
    set_no_signed_wrap(flag: Flag) = LLVMSetNSW;
    ordering() -> Ordering = LLVMGetOrdering;
    set_ordering(ordering: Ordering) = LLVMSetOrdering;
    is_single_thread() -> Flag = LLVMIsAtomicSingleThread;
    successor_count() -> c_uint = LLVMGetNumSuccessors;
    successor(place: c_uint) -> Block = LLVMGetSuccessor;
    callee() -> Value = LLVMGetCalledValue;
    call_attribute(place: c_uint, kind: c_uint) -> Option<Attribute> = LLVMGetCallSiteEnumAttribute;
    add_call_attribute(place: c_uint, attribute: Attribute) = LLVMAddCallSiteAttribute;
    remove_call_attribute(place: c_uint, kind: c_uint) = LLVMRemoveCallSiteEnumAttribute;
}

methods! { Block:
    function() -> Value = LLVMGetBasicBlockParent;
    next() -> Option<Block> = LLVMGetNextBasicBlock;
    first_instruction() -> Option<Value> = LLVMGetFirstInstruction;
    terminator() -> Value = LLVMGetBasicBlockTerminator;
}

methods! { Type:
    category() -> TypeKind = LLVMGetTypeKind;
    context() -> Context = LLVMGetTypeContext;
    address_space() -> c_uint = LLVMGetPointerAddressSpace;
    array(len: u64) -> Type = LLVMArrayType2;
    vector(len: c_uint) -> Type = LLVMVectorType;
    integer_bits() -> c_uint = LLVMGetIntTypeWidth;
    function(parameters: *const Type, count: c_uint, variadic: Flag) -> Type = LLVMFunctionType;
    assembly(
        text: *const u8, len: usize, constraints: *const u8, constraints_len: usize, side_effects: Flag,
        aligns_stack: Flag, dialect: c_uint, throws: Flag
    ) -> Value = LLVMGetInlineAsm;
    undefined() -> Value = LLVMGetUndef;
    constant(value: u64, signed: Flag) -> Value = LLVMConstInt;
}

methods! { Builder:
    dispose() = LLVMDisposeBuilder;
    move_before(instruction: Value) = LLVMPositionBuilderBefore;
    load(kind: Type, from: Value, name: Text) -> Value = LLVMBuildLoad2;
    store(value: Value, to: Value) -> Value = LLVMBuildStore;
    cast_integer(value: Value, to: Type, signed: Flag, name: Text) -> Value = LLVMBuildIntCast2;
    fence(ordering: Ordering, single_thread: Flag, name: Text) -> Value = LLVMBuildFence;
    call(kind: Type, function: Value, arguments: *const Value, count: c_uint, name: Text) -> Value = LLVMBuildCall2;
}

methods! { Backend:
    machine(triple: Text, cpu: Text, features: Text, level: c_uint, relocation: c_uint, model: c_uint) -> Machine
        = LLVMCreateTargetMachine;
}

methods! { Machine:
    dispose() = LLVMDisposeTargetMachine;
    layout() -> Layout = LLVMCreateTargetDataLayout;
    emit(module: Module, format: c_uint, error: Message, output: &mut Option<Buffer>) -> Flag
        = LLVMTargetMachineEmitToMemoryBuffer;
}

methods! { Metadata:
    replace_temporary(with: Metadata) = LLVMMetadataReplaceAllUsesWith;
    inlined_at() -> Option<Metadata> = LLVMDILocationGetInlinedAt;
    scope() -> Metadata = LLVMDILocationGetScope;
    file() -> Option<Metadata> = LLVMDIScopeGetFile;
    raw_file_name(len: &mut c_uint) -> *const c_char = LLVMDIFileGetFilename;
}

methods! { Buffer:
    start() -> *const c_char = LLVMGetBufferStart;
    size() -> usize = LLVMGetBufferSize;
    dispose() = LLVMDisposeMemoryBuffer;
}

methods! { Use: next() -> Option<Use> = LLVMGetNextUse; user() -> Value = LLVMGetUser; }
methods! { Diagnostic: severity() -> c_int = LLVMGetDiagInfoSeverity; description() -> *const c_char = LLVMGetDiagInfoDescription; }
methods! { Attribute: value() -> u64 = LLVMGetEnumAttributeValue; kind() -> Type = LLVMGetTypeAttributeValue; }
methods! { Failure: message() -> *const c_char = LLVMGetErrorMessage; }
methods! { PassOptions: dispose() = LLVMDisposePassBuilderOptions; }
methods! { Layout: dispose() = LLVMDisposeTargetData; size_of(kind: Type) -> u64 = LLVMABISizeOfType; }
