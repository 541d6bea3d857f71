<?xml version="1.0"?>
<net name="graphferry" version="11">
	<layers>
		<layer id="0" name="x0:0" type="Parameter" version="opset1">
			<data shape="6,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="x0:0">
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="x8:0" type="Parameter" version="opset1">
			<data shape="3" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="x8:0">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="while/value" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="0" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="3" name="Square/Multiply" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="Mean/value" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="4" size="4" />
			<output>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="Mean/ReduceMean" type="ReduceMean" version="opset1">
			<data keep_dims="true" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="6" name="Rsqrt/Sqrt" type="Sqrt" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="7" name="Rsqrt/value_1" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="8" size="4" />
			<output>
				<port id="0" precision="FP32" />
			</output>
		</layer>
		<layer id="8" name="Rsqrt/Power" type="Power" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32" />
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="Mul/Multiply" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="10" name="while/value_3" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="12" size="4" />
			<output>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="11" name="while/Reshape" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>18</dim>
				</port>
			</output>
		</layer>
		<layer id="12" name="while/value_4" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="4" size="4" />
			<output>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="13" name="while/value_5" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="14" name="while/Gather" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="FP32">
					<dim>18</dim>
				</port>
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
				<port id="2" precision="I32" />
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="15" name="while/value_6" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="FP32" />
			</output>
		</layer>
		<layer id="16" name="while/Equal" type="Equal" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32" />
			</input>
			<output>
				<port id="2" precision="BOOL">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="17" name="while/value_7" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="16" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="18" name="while/value_8" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="20" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="19" name="while/Select" type="Select" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="BOOL">
					<dim>1</dim>
				</port>
				<port id="1" precision="I32" />
				<port id="2" precision="I32" />
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="20" name="while/Sign" type="Sign" version="opset1">
			<input>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="21" name="while/Broadcast" type="Broadcast" version="opset3">
			<data mode="numpy" />
			<input>
				<port id="0" precision="I32" />
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="22" name="while/value_9" type="Const" version="opset1">
			<data element_type="boolean" shape="" offset="24" size="1" />
			<output>
				<port id="0" precision="BOOL" />
			</output>
		</layer>
		<layer id="23" name="while/value_15" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="24" name="while/ShapeOf" type="ShapeOf" version="opset3">
			<data output_type="i32" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="25" name="while/value_10" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="26" name="while/value_11" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="27" name="while/Gather_1" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
				<port id="1" precision="I32" />
				<port id="2" precision="I32" />
			</input>
			<output>
				<port id="3" precision="I32" />
			</output>
		</layer>
		<layer id="28" name="while/value_12" type="Const" version="opset1">
			<data element_type="i32" shape="1" offset="16" size="4" />
			<output>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="29" name="while/value_13" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="30" name="while/value_14" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="16" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="31" name="while/RandomUniform" type="RandomUniform" version="opset8">
			<data output_type="i32" op_seed="1" global_seed="1" alignment="tensorflow" />
			<input>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
				<port id="1" precision="I32" />
				<port id="2" precision="I32" />
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="32" name="while/Squeeze" type="Squeeze" version="opset15">
			<data allow_axis_skip="false" />
			<input>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I32" />
			</output>
		</layer>
		<layer id="33" name="while/BitwiseOr" type="BitwiseOr" version="opset13">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I32" />
				<port id="1" precision="I32" />
			</input>
			<output>
				<port id="2" precision="I32" />
			</output>
		</layer>
		<layer id="34" name="while/value_16" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="16" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="35" name="while/Range" type="Range" version="opset4">
			<data output_type="i32" />
			<input>
				<port id="0" precision="I32" />
				<port id="1" precision="I32" />
				<port id="2" precision="I32" />
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="36" name="while/value_17" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="37" name="while/Gather_2" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32" />
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="38" name="while/value_1" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="39" name="while/Loop" type="Loop" version="opset5">
			<port_map>
				<input external_port_id="2" internal_layer_id="1" />
				<input external_port_id="3" internal_layer_id="2" />
				<input external_port_id="4" internal_layer_id="3" />
				<output external_port_id="5" internal_layer_id="58" />
				<output external_port_id="6" internal_layer_id="59" />
				<input external_port_id="-1" internal_layer_id="0" purpose="current_iteration" />
				<output external_port_id="-1" internal_layer_id="57" purpose="execution_condition" />
			</port_map>
			<back_edges>
				<edge from-layer="58" to-layer="1" />
				<edge from-layer="59" to-layer="2" />
			</back_edges>
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="BOOL" />
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="3" precision="I32" />
				<port id="4" precision="I32">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="FP32">
					<dim>3</dim>
					<dim>3</dim>
				</port>
				<port id="6" precision="I32" />
			</output>
			<body>
				<layers>
					<layer id="0" name="while/state" type="Parameter" version="opset1">
						<data shape="" element_type="i32" />
						<output>
							<port id="0" precision="I32" names="while/state" />
						</output>
					</layer>
					<layer id="1" name="while/state_1" type="Parameter" version="opset1">
						<data shape="?,3" element_type="f32" />
						<output>
							<port id="0" precision="FP32" names="while/state_1">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="2" name="while/state_2" type="Parameter" version="opset1">
						<data shape="" element_type="i32" />
						<output>
							<port id="0" precision="I32" names="while/state_2" />
						</output>
					</layer>
					<layer id="3" name="while/state_3" type="Parameter" version="opset1">
						<data shape="3" element_type="i32" />
						<output>
							<port id="0" precision="I32" names="while/state_3">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="4" name="GatherV2/value_2" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="4" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="5" name="GatherV2/value_3" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="16" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="6" name="GatherV2/ShapeOf" type="ShapeOf" version="opset3">
						<data output_type="i32" />
						<input>
							<port id="0" precision="FP32">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="I32">
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="7" name="GatherV2/Convert" type="Convert" version="opset1">
						<data destination_type="f32" />
						<input>
							<port id="0" precision="I32">
								<dim>2</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32">
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="8" name="GatherV2/value" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="4" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="9" name="GatherV2/ReduceProd" type="ReduceProd" version="opset1">
						<data keep_dims="false" />
						<input>
							<port id="0" precision="FP32">
								<dim>2</dim>
							</port>
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="FP32" />
						</output>
					</layer>
					<layer id="10" name="GatherV2/Sqrt" type="Sqrt" version="opset1">
						<input>
							<port id="0" precision="FP32" />
						</input>
						<output>
							<port id="1" precision="FP32" />
						</output>
					</layer>
					<layer id="11" name="GatherV2/value_1" type="Const" version="opset1">
						<data element_type="f32" shape="" offset="28" size="4" />
						<output>
							<port id="0" precision="FP32" />
						</output>
					</layer>
					<layer id="12" name="GatherV2/Less" type="Less" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32" />
							<port id="1" precision="FP32" />
						</input>
						<output>
							<port id="2" precision="BOOL" />
						</output>
					</layer>
					<layer id="13" name="GatherV2/Select" type="Select" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="BOOL" />
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
							<port id="2" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="3" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="14" name="GatherV2: a tensor with an open size has 2**30 elements or more, and OpenVINO counts in 32 bits; convert to ONNX (guard) (check 1)" type="Slice" version="opset8">
						<input>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
							<port id="2" precision="I32">
								<dim>1</dim>
							</port>
							<port id="3" precision="I32">
								<dim>1</dim>
							</port>
							<port id="4" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="5" precision="I32">
								<dim>-1</dim>
							</port>
						</output>
					</layer>
					<layer id="15" name="GatherV2/value_4" type="Const" version="opset1">
						<data element_type="i32" shape="0" offset="32" size="0" />
						<output>
							<port id="0" precision="I32">
								<dim>0</dim>
							</port>
						</output>
					</layer>
					<layer id="16" name="GatherV2/Reshape" type="Reshape" version="opset1">
						<data special_zero="false" />
						<input>
							<port id="0" precision="I32">
								<dim>-1</dim>
							</port>
							<port id="1" precision="I32">
								<dim>0</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32" />
						</output>
					</layer>
					<layer id="17" name="while/Add" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32" />
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="I32" />
						</output>
					</layer>
					<layer id="18" name="GatherV2/value_7" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="4" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="19" name="GatherV2/value_8" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="16" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="20" name="Mean/value_1" type="Const" version="opset1">
						<data element_type="i32" shape="" offset="4" size="4" />
						<output>
							<port id="0" precision="I32" />
						</output>
					</layer>
					<layer id="21" name="while/Maximum" type="Maximum" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="22" name="GatherV2/LessEqual" type="LessEqual" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32" />
							<port id="1" precision="I32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="BOOL">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="23" name="strided_slice/value" type="Const" version="opset1">
						<data element_type="i32" shape="" offset="4" size="4" />
						<output>
							<port id="0" precision="I32" />
						</output>
					</layer>
					<layer id="24" name="GatherV2/value_5" type="Const" version="opset1">
						<data element_type="i32" shape="" offset="4" size="4" />
						<output>
							<port id="0" precision="I32" />
						</output>
					</layer>
					<layer id="25" name="GatherV2/Gather" type="Gather" version="opset8">
						<data batch_dims="0" />
						<input>
							<port id="0" precision="I32">
								<dim>2</dim>
							</port>
							<port id="1" precision="I32" />
							<port id="2" precision="I32" />
						</input>
						<output>
							<port id="3" precision="I32" />
						</output>
					</layer>
					<layer id="26" name="GatherV2/Subtract" type="Subtract" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="27" name="GatherV2/BitwiseXor" type="BitwiseXor" version="opset13">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="28" name="GatherV2/BitwiseXor_1" type="BitwiseXor" version="opset13">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="29" name="GatherV2/BitwiseAnd" type="BitwiseAnd" version="opset13">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="30" name="GatherV2/BitwiseXor_2" type="BitwiseXor" version="opset13">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="31" name="while/value_2" type="Const" version="opset1">
						<data element_type="i32" shape="" offset="4" size="4" />
						<output>
							<port id="0" precision="I32" />
						</output>
					</layer>
					<layer id="32" name="GatherV2/Less_1" type="Less" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="BOOL">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="33" name="GatherV2/LogicalAnd" type="LogicalAnd" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="BOOL">
								<dim>3</dim>
							</port>
							<port id="1" precision="BOOL">
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="BOOL">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="34" name="GatherV2/value_6" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="4" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="35" name="GatherV2/ReduceLogicalAnd" type="ReduceLogicalAnd" version="opset1">
						<data keep_dims="false" />
						<input>
							<port id="0" precision="BOOL">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="BOOL" />
						</output>
					</layer>
					<layer id="36" name="GatherV2/Select_1" type="Select" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="BOOL" />
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
							<port id="2" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="3" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="37" name="GatherV2: an index is not in [0, the size of the axis) (check 2)" type="Slice" version="opset8">
						<input>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
							<port id="2" precision="I32">
								<dim>1</dim>
							</port>
							<port id="3" precision="I32">
								<dim>1</dim>
							</port>
							<port id="4" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="5" precision="I32">
								<dim>-1</dim>
							</port>
						</output>
					</layer>
					<layer id="38" name="GatherV2/value_9" type="Const" version="opset1">
						<data element_type="i32" shape="0" offset="32" size="0" />
						<output>
							<port id="0" precision="I32">
								<dim>0</dim>
							</port>
						</output>
					</layer>
					<layer id="39" name="GatherV2/Reshape_1" type="Reshape" version="opset1">
						<data special_zero="false" />
						<input>
							<port id="0" precision="I32">
								<dim>-1</dim>
							</port>
							<port id="1" precision="I32">
								<dim>0</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32" />
						</output>
					</layer>
					<layer id="40" name="while/Add_1" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32" />
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="I32" />
						</output>
					</layer>
					<layer id="41" name="CheckNumerics/value_2" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="4" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="42" name="CheckNumerics/value_3" type="Const" version="opset1">
						<data element_type="i32" shape="1" offset="16" size="4" />
						<output>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="43" name="GatherV2/Add" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32">
								<dim>3</dim>
							</port>
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="I32">
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="44" name="GatherV2/value_10" type="Const" version="opset1">
						<data element_type="i32" shape="" offset="4" size="4" />
						<output>
							<port id="0" precision="I32" />
						</output>
					</layer>
					<layer id="45" name="GatherV2/Gather_1" type="Gather" version="opset8">
						<data batch_dims="0" />
						<input>
							<port id="0" precision="FP32">
								<dim>-1</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>3</dim>
							</port>
							<port id="2" precision="I32" />
						</input>
						<output>
							<port id="3" precision="FP32" names="while/Result_1">
								<dim>3</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="46" name="CheckNumerics/Abs" type="Abs" version="opset1">
						<input>
							<port id="0" precision="FP32">
								<dim>3</dim>
								<dim>3</dim>
							</port>
						</input>
						<output>
							<port id="1" precision="FP32">
								<dim>3</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="47" name="CheckNumerics/value" type="Const" version="opset1">
						<data element_type="f32" shape="" offset="32" size="4" />
						<output>
							<port id="0" precision="FP32" />
						</output>
					</layer>
					<layer id="48" name="CheckNumerics/Less" type="Less" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="FP32">
								<dim>3</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="FP32" />
						</input>
						<output>
							<port id="2" precision="BOOL">
								<dim>3</dim>
								<dim>3</dim>
							</port>
						</output>
					</layer>
					<layer id="49" name="CheckNumerics/value_1" type="Const" version="opset1">
						<data element_type="i32" shape="2" offset="36" size="8" />
						<output>
							<port id="0" precision="I32">
								<dim>2</dim>
							</port>
						</output>
					</layer>
					<layer id="50" name="CheckNumerics/ReduceLogicalAnd" type="ReduceLogicalAnd" version="opset1">
						<data keep_dims="false" />
						<input>
							<port id="0" precision="BOOL">
								<dim>3</dim>
								<dim>3</dim>
							</port>
							<port id="1" precision="I32">
								<dim>2</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="BOOL" />
						</output>
					</layer>
					<layer id="51" name="CheckNumerics/Select" type="Select" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="BOOL" />
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
							<port id="2" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="3" precision="I32">
								<dim>1</dim>
							</port>
						</output>
					</layer>
					<layer id="52" name="CheckNumerics: a tensor holds NaN or infinity (not finite) (check 3)" type="Slice" version="opset8">
						<input>
							<port id="0" precision="I32">
								<dim>1</dim>
							</port>
							<port id="1" precision="I32">
								<dim>1</dim>
							</port>
							<port id="2" precision="I32">
								<dim>1</dim>
							</port>
							<port id="3" precision="I32">
								<dim>1</dim>
							</port>
							<port id="4" precision="I32">
								<dim>1</dim>
							</port>
						</input>
						<output>
							<port id="5" precision="I32">
								<dim>-1</dim>
							</port>
						</output>
					</layer>
					<layer id="53" name="CheckNumerics/value_4" type="Const" version="opset1">
						<data element_type="i32" shape="0" offset="32" size="0" />
						<output>
							<port id="0" precision="I32">
								<dim>0</dim>
							</port>
						</output>
					</layer>
					<layer id="54" name="CheckNumerics/Reshape" type="Reshape" version="opset1">
						<data special_zero="false" />
						<input>
							<port id="0" precision="I32">
								<dim>-1</dim>
							</port>
							<port id="1" precision="I32">
								<dim>0</dim>
							</port>
						</input>
						<output>
							<port id="2" precision="I32" />
						</output>
					</layer>
					<layer id="55" name="while/Add_2" type="Add" version="opset1">
						<data auto_broadcast="numpy" />
						<input>
							<port id="0" precision="I32" />
							<port id="1" precision="I32" />
						</input>
						<output>
							<port id="2" precision="I32" names="while/Result_2" />
						</output>
					</layer>
					<layer id="56" name="strided_slice/value_1" type="Const" version="opset1">
						<data element_type="boolean" shape="" offset="24" size="1" />
						<output>
							<port id="0" precision="BOOL" names="while/Result" />
						</output>
					</layer>
					<layer id="57" name="while/Result" type="Result" version="opset1" output_names="while/Result">
						<input>
							<port id="0" precision="BOOL" />
						</input>
					</layer>
					<layer id="58" name="while/Result_1" type="Result" version="opset1" output_names="while/Result_1">
						<input>
							<port id="0" precision="FP32">
								<dim>3</dim>
								<dim>3</dim>
							</port>
						</input>
					</layer>
					<layer id="59" name="while/Result_2" type="Result" version="opset1" output_names="while/Result_2">
						<input>
							<port id="0" precision="I32" />
						</input>
					</layer>
				</layers>
				<edges>
					<edge from-layer="1" from-port="0" to-layer="6" to-port="0" />
					<edge from-layer="1" from-port="0" to-layer="45" to-port="0" />
					<edge from-layer="2" from-port="0" to-layer="17" to-port="0" />
					<edge from-layer="3" from-port="0" to-layer="21" to-port="1" />
					<edge from-layer="3" from-port="0" to-layer="21" to-port="0" />
					<edge from-layer="4" from-port="0" to-layer="14" to-port="4" />
					<edge from-layer="4" from-port="0" to-layer="14" to-port="1" />
					<edge from-layer="4" from-port="0" to-layer="14" to-port="0" />
					<edge from-layer="4" from-port="0" to-layer="13" to-port="2" />
					<edge from-layer="5" from-port="0" to-layer="13" to-port="1" />
					<edge from-layer="5" from-port="0" to-layer="14" to-port="2" />
					<edge from-layer="6" from-port="1" to-layer="7" to-port="0" />
					<edge from-layer="6" from-port="1" to-layer="25" to-port="0" />
					<edge from-layer="7" from-port="1" to-layer="9" to-port="0" />
					<edge from-layer="8" from-port="0" to-layer="9" to-port="1" />
					<edge from-layer="9" from-port="2" to-layer="10" to-port="0" />
					<edge from-layer="10" from-port="1" to-layer="12" to-port="0" />
					<edge from-layer="11" from-port="0" to-layer="12" to-port="1" />
					<edge from-layer="12" from-port="2" to-layer="13" to-port="0" />
					<edge from-layer="13" from-port="3" to-layer="14" to-port="3" />
					<edge from-layer="14" from-port="5" to-layer="16" to-port="0" />
					<edge from-layer="15" from-port="0" to-layer="16" to-port="1" />
					<edge from-layer="16" from-port="2" to-layer="17" to-port="1" />
					<edge from-layer="17" from-port="2" to-layer="40" to-port="0" />
					<edge from-layer="18" from-port="0" to-layer="37" to-port="1" />
					<edge from-layer="18" from-port="0" to-layer="37" to-port="0" />
					<edge from-layer="18" from-port="0" to-layer="36" to-port="2" />
					<edge from-layer="18" from-port="0" to-layer="37" to-port="4" />
					<edge from-layer="19" from-port="0" to-layer="37" to-port="2" />
					<edge from-layer="19" from-port="0" to-layer="36" to-port="1" />
					<edge from-layer="20" from-port="0" to-layer="22" to-port="0" />
					<edge from-layer="21" from-port="2" to-layer="27" to-port="0" />
					<edge from-layer="21" from-port="2" to-layer="28" to-port="1" />
					<edge from-layer="21" from-port="2" to-layer="22" to-port="1" />
					<edge from-layer="21" from-port="2" to-layer="43" to-port="0" />
					<edge from-layer="21" from-port="2" to-layer="26" to-port="0" />
					<edge from-layer="22" from-port="2" to-layer="33" to-port="0" />
					<edge from-layer="23" from-port="0" to-layer="25" to-port="1" />
					<edge from-layer="24" from-port="0" to-layer="25" to-port="2" />
					<edge from-layer="25" from-port="3" to-layer="27" to-port="1" />
					<edge from-layer="25" from-port="3" to-layer="26" to-port="1" />
					<edge from-layer="26" from-port="2" to-layer="30" to-port="0" />
					<edge from-layer="26" from-port="2" to-layer="28" to-port="0" />
					<edge from-layer="27" from-port="2" to-layer="29" to-port="0" />
					<edge from-layer="28" from-port="2" to-layer="29" to-port="1" />
					<edge from-layer="29" from-port="2" to-layer="30" to-port="1" />
					<edge from-layer="30" from-port="2" to-layer="32" to-port="0" />
					<edge from-layer="31" from-port="0" to-layer="32" to-port="1" />
					<edge from-layer="32" from-port="2" to-layer="33" to-port="1" />
					<edge from-layer="33" from-port="2" to-layer="35" to-port="0" />
					<edge from-layer="34" from-port="0" to-layer="35" to-port="1" />
					<edge from-layer="35" from-port="2" to-layer="36" to-port="0" />
					<edge from-layer="36" from-port="3" to-layer="37" to-port="3" />
					<edge from-layer="37" from-port="5" to-layer="39" to-port="0" />
					<edge from-layer="38" from-port="0" to-layer="39" to-port="1" />
					<edge from-layer="39" from-port="2" to-layer="40" to-port="1" />
					<edge from-layer="39" from-port="2" to-layer="43" to-port="1" />
					<edge from-layer="40" from-port="2" to-layer="55" to-port="0" />
					<edge from-layer="41" from-port="0" to-layer="51" to-port="2" />
					<edge from-layer="41" from-port="0" to-layer="52" to-port="0" />
					<edge from-layer="41" from-port="0" to-layer="52" to-port="1" />
					<edge from-layer="41" from-port="0" to-layer="52" to-port="4" />
					<edge from-layer="42" from-port="0" to-layer="51" to-port="1" />
					<edge from-layer="42" from-port="0" to-layer="52" to-port="2" />
					<edge from-layer="43" from-port="2" to-layer="45" to-port="1" />
					<edge from-layer="44" from-port="0" to-layer="45" to-port="2" />
					<edge from-layer="45" from-port="3" to-layer="46" to-port="0" />
					<edge from-layer="45" from-port="3" to-layer="58" to-port="0" />
					<edge from-layer="46" from-port="1" to-layer="48" to-port="0" />
					<edge from-layer="47" from-port="0" to-layer="48" to-port="1" />
					<edge from-layer="48" from-port="2" to-layer="50" to-port="0" />
					<edge from-layer="49" from-port="0" to-layer="50" to-port="1" />
					<edge from-layer="50" from-port="2" to-layer="51" to-port="0" />
					<edge from-layer="51" from-port="3" to-layer="52" to-port="3" />
					<edge from-layer="52" from-port="5" to-layer="54" to-port="0" />
					<edge from-layer="53" from-port="0" to-layer="54" to-port="1" />
					<edge from-layer="54" from-port="2" to-layer="55" to-port="1" />
					<edge from-layer="55" from-port="2" to-layer="59" to-port="0" />
					<edge from-layer="56" from-port="0" to-layer="57" to-port="0" />
				</edges>
				<rt_info />
			</body>
		</layer>
		<layer id="40" name="while/value_18" type="Const" version="opset1">
			<data element_type="i32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="I32" />
			</output>
		</layer>
		<layer id="41" name="while/Equal_1" type="Equal" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I32" />
				<port id="1" precision="I32" />
			</input>
			<output>
				<port id="2" precision="BOOL" />
			</output>
		</layer>
		<layer id="42" name="while/value_19" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="4" size="4" />
			<output>
				<port id="0" precision="FP32" />
			</output>
		</layer>
		<layer id="43" name="while/Select_1" type="Select" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="BOOL" />
				<port id="1" precision="FP32">
					<dim>3</dim>
					<dim>3</dim>
				</port>
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="out_v9:0">
					<dim>3</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="44" name="out_v9:0/Result" type="Result" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>3</dim>
					<dim>3</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="3" to-port="1" />
		<edge from-layer="0" from-port="0" to-layer="3" to-port="0" />
		<edge from-layer="0" from-port="0" to-layer="9" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="39" to-port="4" />
		<edge from-layer="2" from-port="0" to-layer="21" to-port="0" />
		<edge from-layer="3" from-port="2" to-layer="5" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="5" to-port="1" />
		<edge from-layer="5" from-port="2" to-layer="6" to-port="0" />
		<edge from-layer="6" from-port="1" to-layer="8" to-port="0" />
		<edge from-layer="7" from-port="0" to-layer="8" to-port="1" />
		<edge from-layer="8" from-port="2" to-layer="9" to-port="1" />
		<edge from-layer="9" from-port="2" to-layer="11" to-port="0" />
		<edge from-layer="9" from-port="2" to-layer="37" to-port="0" />
		<edge from-layer="9" from-port="2" to-layer="24" to-port="0" />
		<edge from-layer="10" from-port="0" to-layer="11" to-port="1" />
		<edge from-layer="11" from-port="2" to-layer="14" to-port="0" />
		<edge from-layer="12" from-port="0" to-layer="14" to-port="1" />
		<edge from-layer="13" from-port="0" to-layer="14" to-port="2" />
		<edge from-layer="14" from-port="3" to-layer="16" to-port="0" />
		<edge from-layer="15" from-port="0" to-layer="16" to-port="1" />
		<edge from-layer="16" from-port="2" to-layer="19" to-port="0" />
		<edge from-layer="17" from-port="0" to-layer="19" to-port="1" />
		<edge from-layer="18" from-port="0" to-layer="19" to-port="2" />
		<edge from-layer="19" from-port="3" to-layer="20" to-port="0" />
		<edge from-layer="20" from-port="1" to-layer="21" to-port="1" />
		<edge from-layer="21" from-port="2" to-layer="39" to-port="0" />
		<edge from-layer="22" from-port="0" to-layer="39" to-port="1" />
		<edge from-layer="23" from-port="0" to-layer="35" to-port="0" />
		<edge from-layer="24" from-port="1" to-layer="27" to-port="0" />
		<edge from-layer="25" from-port="0" to-layer="27" to-port="1" />
		<edge from-layer="26" from-port="0" to-layer="27" to-port="2" />
		<edge from-layer="27" from-port="3" to-layer="33" to-port="0" />
		<edge from-layer="28" from-port="0" to-layer="31" to-port="0" />
		<edge from-layer="29" from-port="0" to-layer="31" to-port="1" />
		<edge from-layer="30" from-port="0" to-layer="31" to-port="2" />
		<edge from-layer="31" from-port="3" to-layer="32" to-port="0" />
		<edge from-layer="32" from-port="1" to-layer="33" to-port="1" />
		<edge from-layer="33" from-port="2" to-layer="35" to-port="1" />
		<edge from-layer="34" from-port="0" to-layer="35" to-port="2" />
		<edge from-layer="35" from-port="3" to-layer="37" to-port="1" />
		<edge from-layer="36" from-port="0" to-layer="37" to-port="2" />
		<edge from-layer="37" from-port="3" to-layer="39" to-port="2" />
		<edge from-layer="38" from-port="0" to-layer="39" to-port="3" />
		<edge from-layer="39" from-port="6" to-layer="41" to-port="0" />
		<edge from-layer="39" from-port="5" to-layer="43" to-port="1" />
		<edge from-layer="40" from-port="0" to-layer="41" to-port="1" />
		<edge from-layer="41" from-port="2" to-layer="43" to-port="0" />
		<edge from-layer="42" from-port="0" to-layer="43" to-port="2" />
		<edge from-layer="43" from-port="3" to-layer="44" to-port="0" />
	</edges>
	<rt_info>
		<graphferry value="{&quot;format&quot;: 3, &quot;inputs&quot;: [{&quot;name&quot;: &quot;x0:0&quot;, &quot;dtype&quot;: &quot;float32&quot;, &quot;shape&quot;: [6, 3], &quot;port&quot;: &quot;x0:0&quot;, &quot;split64&quot;: false}, {&quot;name&quot;: &quot;x8:0&quot;, &quot;dtype&quot;: &quot;int32&quot;, &quot;shape&quot;: [3], &quot;port&quot;: &quot;x8:0&quot;, &quot;split64&quot;: false}], &quot;outputs&quot;: [{&quot;name&quot;: &quot;out_v9:0&quot;, &quot;dtype&quot;: &quot;float32&quot;, &quot;shape&quot;: [null, 3], &quot;port&quot;: &quot;out_v9:0&quot;, &quot;split64&quot;: false}], &quot;checks&quot;: [{&quot;id&quot;: &quot;(guard) (check 1)&quot;, &quot;node&quot;: &quot;GatherV2&quot;, &quot;cause&quot;: &quot;a tensor with an open size has 2**30 elements or more, and OpenVINO counts in 32 bits; convert to ONNX&quot;}, {&quot;id&quot;: &quot;(check 2)&quot;, &quot;node&quot;: &quot;GatherV2&quot;, &quot;cause&quot;: &quot;an index is not in [0, the size of the axis)&quot;}, {&quot;id&quot;: &quot;(check 3)&quot;, &quot;node&quot;: &quot;CheckNumerics&quot;, &quot;cause&quot;: &quot;a tensor holds NaN or infinity (not finite)&quot;}], &quot;index_checks&quot;: true, &quot;fp16&quot;: false, &quot;version&quot;: &quot;0.4.3&quot;, &quot;flags&quot;: {&quot;outputs&quot;: [&quot;out_v9:0&quot;]}}" />
	</rt_info>
</net>
<!-- graphferry weights: 44 bytes, CRC32C 08bfc13e -->
